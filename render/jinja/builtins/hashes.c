/* Filters for hashes, base64 and random values. */
#include "render/jinja/builtins/tables.h"

#include <bsd/stdlib.h>
#include <inttypes.h>

#include "common/base/base64.h"
#include "crypto/digest.h"
#include "render/jinja/undefined.h"

enum {
    UUID_SIZE = 16,
};

/* The row's name is the algorithm's. */
static struct value *filter_digest(const struct use *use)
{
    const char *hex = digest_hex(use->arena, use->builtin->name, use->subject->text, use->render->err);

    return hex ? value_text(use->arena, hex) : NULL;
}

static bool sign(const struct use *use, struct bytes *mac)
{
    return digest_hmac(use->arena, "sha256", use_text(use, "shared_secret"), use->subject->text, mac,
                       use->render->err);
}

static struct value *filter_hmac(const struct use *use)
{
    struct bytes mac;

    return sign(use, &mac) ? value_bool(secrets_equal(bytes_of(base64_encode(use->arena, mac)),
                                                      use_text(use, "challenge_hmac")))
                           : NULL;
}

static struct value *filter_hmac_compute(const struct use *use)
{
    struct buffer hex = {0};
    struct bytes mac;

    if (!sign(use, &mac))
        return NULL;
    buffer_add_hex(&hex, mac);
    return value_from_buffer(use->arena, &hex);
}

static struct value *filter_base64_encode(const struct use *use)
{
    return value_text(use->arena, base64_encode(use->arena, use->subject->text));
}

static struct value *filter_base64_decode(const struct use *use)
{
    struct bytes raw;

    return base64_decode(use->arena, use->subject->text, &raw) ? value_string(use->arena, raw)
                                                               : use_fail(use, "its input is not base64");
}

/* Version 5 of RFC 4122, in Salt's name space. */
static struct value *filter_uuid(const struct use *use)
{
    struct digest *digest = digest_new(use->arena, "sha1", use->render->err);
    struct buffer hex = {0};

    if (!digest)
        return NULL;
    digest_add(digest, BYTES("\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"));
    digest_add(digest, use->subject->text);

    char *raw = arena_copy(use->arena, digest_finish(digest));

    raw[6] = (char)((raw[6] & 0x0f) | 0x50);
    raw[8] = (char)((raw[8] & 0x3f) | 0x80);
    buffer_add_hex(&hex, (struct bytes){raw, UUID_SIZE});

    const char *digits = buffer_finish(&hex, use->arena).data;

    return value_printf(use->arena, "%.8s-%.4s-%.4s-%.4s-%s", digits, digits + 8, digits + 12, digits + 16,
                        digits + 20);
}

static struct value *filter_random(const struct use *use)
{
    if (!use->subject->count)
        return undefined_because(use->render, "there is no random item, as the sequence is empty");
    return use->subject->items[arc4random_uniform(use->subject->count)];
}

static struct value *filter_random_hash(const struct use *use)
{
    const struct value *algorithm = use_value(use, "hash_type");
    uint64_t number;

    if (!value_is(use->subject, VALUE_INT) || use->subject->integer < 0)
        return use_fail(use, "its input must be the largest number to choose");
    arc4random_buf(&number, sizeof number);

    const char *digits = arena_printf(use->arena, "%" PRIu64, number % ((uint64_t)use->subject->integer + 1));
    const char *hex = digest_hex(use->arena, value_truthy(algorithm) ? algorithm->text.data : "md5",
                                 bytes_of(digits), use->render->err);

    return hex ? value_text(use->arena, hex) : NULL;
}

static struct value *filter_random_str(const struct use *use)
{
    if (!value_is(use->subject, VALUE_INT) || use->subject->integer < 0)
        return use_fail(use, "its input must be the length");

    size_t size = (size_t)use->subject->integer;

    if (!render_has_room(use->render, size, 4))
        return NULL;

    char *raw = arena_alloc(use->arena, size);

    arc4random_buf(raw, size);
    return value_string(use->arena,
                        (struct bytes){base64_encode(use->arena, (struct bytes){raw, size}), size});
}

static struct value *sample(const struct use *use, int64_t size)
{
    const struct value *seed = use_value(use, "seed");
    struct value *items = value_list(use->arena);
    unsigned short state[SHA256_SIZE / sizeof(short)];

    if (size < 0 || size > use->subject->count)
        return use_fail(use, "size must be from 0 to the number of items");
    if (value_is_none(seed))
        arc4random_buf(state, sizeof state);
    else
        digest_sha256(seed->text, (unsigned char *)state);
    list_extend(items, use->subject);
    for (size_t i = 0; i < (size_t)size; i++) {
        size_t chosen = i + (size_t)nrand48(state) % (items->count - i);
        struct value *item = items->items[chosen];

        items->items[chosen] = items->items[i];
        items->items[i] = item;
    }
    items->count = (uint32_t)size;
    return items;
}

static struct value *filter_random_sample(const struct use *use)
{
    return sample(use, use_int(use, "size"));
}

static struct value *filter_random_shuffle(const struct use *use)
{
    return sample(use, use->subject->count);
}

static struct value *filter_gen_mac(const struct use *use)
{
    unsigned char tail[3];

    arc4random_buf(tail, sizeof tail);
    return value_printf(use->arena, "%.*s:%02X:%02X:%02X", BYTES_ARGS(use->subject->text), tail[0], tail[1],
                        tail[2]);
}

#define HASH_TYPE WITH({"hash_type", TAKES_CSTRING, OR_NONE})
#define SEED                                                                                                 \
    {                                                                                                        \
        "seed", TAKES_SHOWN, OR_NONE                                                                         \
    }

const struct builtin hash_filters[] = {
    {"md5", filter_digest, TAKES_STRING},
    {"sha1", filter_digest, TAKES_STRING},
    {"sha256", filter_digest, TAKES_STRING},
    {"sha512", filter_digest, TAKES_STRING},
    {"hmac", filter_hmac, TAKES_STRING,
     WITH({"shared_secret", TAKES_STRING}, {"challenge_hmac", TAKES_STRING})},
    {"hmac_compute", filter_hmac_compute, TAKES_STRING, WITH({"shared_secret", TAKES_STRING})},
    {"base64_encode", filter_base64_encode, TAKES_STRING},
    {"base64_decode", filter_base64_decode, TAKES_STRING},
    {"uuid", filter_uuid, TAKES_STRING},
    {"random", filter_random, TAKES_ITEMS},
    {"random_hash", filter_random_hash, TAKES_INT, HASH_TYPE},
    {"rand_str", filter_random_hash, TAKES_INT, HASH_TYPE},
    {"random_str", filter_random_str, TAKES_INT},
    {"random_sample", filter_random_sample, TAKES_ITEMS, WITH({"size", TAKES_INT}, SEED)},
    {"random_shuffle", filter_random_shuffle, TAKES_ITEMS, WITH(SEED)},
    {"gen_mac", filter_gen_mac, TAKES_SHOWN},
    {0},
};

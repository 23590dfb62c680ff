/* The execution module random: random text and numbers. */
#include <bsd/stdlib.h>

#include "common/base/base64.h"
#include "crypto/digest.h"
#include "modules/common/mt19937.h"
#include "modules/common/password.h"
#include "system/tool.h"

#define LOWERCASE "abcdefghijklmnopqrstuvwxyz"
#define UPPERCASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum {
    LONGEST_TEXT = 1 << 20,
    PASSWORD_LENGTH = 20,
};

static struct value *random_hash(struct call *call)
{
    return text_or_failure(
        call, digest_hex(call->arena, call_cstring(call, "algorithm"), call_bytes(call, "value"), call->err));
}

static struct value *random_str_encode(struct call *call)
{
    return value_text(call->arena, base64_encode(call->arena, call_bytes(call, "value")));
}

static const char *drawn_from(struct arena *arena, const char *alphabet, size_t length)
{
    char *text = arena_alloc(arena, length + 1);

    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[arc4random_uniform((uint32_t)strlen(alphabet))];
    return text;
}

static const char *alphabet_of(struct call *call)
{
    static const char *const classes[][2] = {{"lowercase", LOWERCASE},
                                             {"uppercase", UPPERCASE},
                                             {"digits", DIGITS},
                                             {"punctuation", "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"},
                                             {"whitespace", " \t\n\r\v\f"}};
    struct buffer alphabet = {0};

    if (call_bytes(call, "chars").len && !call_bool(call, "printable"))
        return call_cstring(call, "chars");
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (call_bool(call, classes[i][0]) || call_bool(call, "printable"))
            buffer_add_text(&alphabet, classes[i][1]);
    }
    return buffer_finish(&alphabet, call->arena).data;
}

static struct value *random_get_str(struct call *call)
{
    const char *alphabet = alphabet_of(call);
    int64_t length = call_int(call, "length");

    if (length < 0 || length > LONGEST_TEXT)
        return call_refuse(call, "length must be from 0 to %d", LONGEST_TEXT);
    for (const char *letter = alphabet; *letter; letter++) {
        if (*letter & 0x80)
            return call_refuse(call, "chars must be ASCII");
    }
    if (!*alphabet)
        return call_refuse(call, "no characters are left to choose from");
    return value_text(call->arena, drawn_from(call->arena, alphabet, (size_t)length));
}

static struct value *random_shadow_hash(struct call *call)
{
    const char *password = call_given(call, "password")
                               ? call_cstring(call, "password")
                               : drawn_from(call->arena, LOWERCASE UPPERCASE DIGITS, PASSWORD_LENGTH);

    return text_or_failure(call, password_hash(call->arena, password, call_cstring(call, "algorithm"),
                                               call_cstring(call, "crypt_salt"), call->err));
}

static struct value *draw(struct call *call, int64_t first, int64_t last, const struct value *seed)
{
    uint64_t count = (uint64_t)last - (uint64_t)first + 1;
    struct mt19937 generator;

    if (first > last || !count)
        return call_refuse(call, "the range is empty, or too wide");
    if (!mt19937_seed(&generator, call->arena, seed, call->err))
        return NULL;
    return value_int(call->arena, (int64_t)((uint64_t)first + mt19937_below(&generator, count)));
}

static struct value *random_rand_int(struct call *call)
{
    return draw(call, call_int(call, "start"), call_int(call, "end"), call_value(call, "seed"));
}

static struct value *random_seed(struct call *call)
{
    const struct value *seed = call_given(call, "hash");
    int64_t range = call_int(call, "range");

    return draw(call, 0, range > 0 ? range - 1 : -1, seed ? seed : map_get(call->host->grains, "id"));
}

static struct value *sample(struct call *call, int64_t size)
{
    struct value *pool = value_copy(call->arena, call_value(call, "value"));
    struct value *chosen = value_list(call->arena);
    struct mt19937 generator;

    if (size < 0 || size > pool->count)
        return call_refuse(call, "size must be from 0 to the number of items");
    if (!mt19937_seed(&generator, call->arena, call_value(call, "seed"), call->err))
        return NULL;
    while (chosen->count < size) {
        size_t position = mt19937_below(&generator, pool->count);

        list_append(chosen, pool->items[position]);
        pool->items[position] = pool->items[--pool->count];
    }
    return chosen;
}

static struct value *random_sample(struct call *call)
{
    return sample(call, call_int(call, "size"));
}

static struct value *random_shuffle(struct call *call)
{
    return sample(call, call_value(call, "value")->count);
}

#define SEED OPTIONAL("seed", PARAM_ANY, "None")
#define ALGORITHM OPTIONAL("algorithm", PARAM_CSTRING, "'sha512'")
#define WITH(name, fallback) OPTIONAL(name, PARAM_BOOL, fallback)

static const struct function functions[] = {
    {"get_str", random_get_str,
     PARAMS(OPTIONAL("length", PARAM_INT, "20"), OPTIONAL("chars", PARAM_CSTRING, "None"),
            WITH("lowercase", "True"), WITH("uppercase", "True"), WITH("digits", "True"),
            WITH("punctuation", "True"), WITH("whitespace", "False"), WITH("printable", "False")),
     "Return random text, fit for a password."},
    {"hash", random_hash, PARAMS(SECRET("value", PARAM_STRING, NULL), ALGORITHM), "Return a hash of text."},
    {"rand_int", random_rand_int,
     PARAMS(OPTIONAL("start", PARAM_INT, "1"), OPTIONAL("end", PARAM_INT, "10"), SEED),
     "Return a number from start to end, both included."},
    {"sample", random_sample, PARAMS(REQUIRED("value", PARAM_LIST), REQUIRED("size", PARAM_INT), SEED),
     "Choose some of a list's items."},
    {"seed", random_seed, PARAMS(OPTIONAL("range", PARAM_INT, "10"), OPTIONAL("hash", PARAM_ANY, "None")),
     "Return a number below range that is always the same for this minion, or for hash."},
    {"shadow_hash", random_shadow_hash,
     PARAMS(OPTIONAL("crypt_salt", PARAM_CSTRING, "None"), SECRET("password", PARAM_CSTRING, "None"),
            ALGORITHM),
     "Hash a password for /etc/shadow."},
    {"shuffle", random_shuffle, PARAMS(REQUIRED("value", PARAM_LIST), SEED),
     "Return a list in another order."},
    {"str_encode", random_str_encode,
     PARAMS(SECRET("value", PARAM_STRING, NULL), LACKING("encoder", "'base64'")), "Encode as base64."},
    {0},
};

const struct module exec_random = {"random", functions};

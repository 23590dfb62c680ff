/*
 * Fuzzes sealed and signed messages, and public keys. Inputs are also sealed here, so that they get past the
 * HMAC.
 */
#include "common/format/msgpack.h"
#include "crypto/envelope.h"
#include "crypto/rsa.h"
#include "tests/fuzz/fuzz.h"
#include "transport/channel/sealed.h"

#define NONCE "0123456789abcdef0123456789abcdef"

static struct sealer make_sealer(struct arena *arena)
{
    struct minion_key *key = arena_alloc(arena, sizeof *key);

    key->private_key = fuzz_key();
    return (struct sealer){fuzz_config(), key, {.master_key = fuzz_key()}};
}

static bool run_envelope(struct arena *arena, struct bytes input)
{
    struct error err;

    return envelope_open(arena, &(struct secret){{0}}, input, BYTES(NONCE), &err) != NULL;
}

static bool run_round_trip(struct arena *arena, struct bytes input)
{
    struct secret key = {{0}};
    struct error err;
    const struct value *content = msgpack_unpack(arena, input, &err);

    if (!content)
        return false;

    struct bytes sealed = envelope_seal(arena, &key, content, BYTES(NONCE));
    const struct value *opened = envelope_open(arena, &key, sealed, BYTES(NONCE), &err);

    FUZZ_REQUIRE(opened && bytes_equal(msgpack_pack(arena, opened), msgpack_pack(arena, content)));
    FUZZ_REQUIRE(!envelope_open(arena, &key, bytes_slice(sealed, 0, input.len), BYTES(NONCE), &err));
    return true;
}

static bool run_publication(struct arena *arena, struct bytes input)
{
    struct sealer sealer = make_sealer(arena);
    struct error err;

    return sealed_open_publication(arena, &sealer, input, &err) != NULL;
}

static bool run_reply(struct arena *arena, struct bytes input)
{
    struct sealer sealer = make_sealer(arena);
    struct error err;

    return sealed_open_reply(arena, &sealer, fuzz_yaml(arena, "cmd: _pillar"), NONCE, input, &err) != NULL;
}

static bool run_sign_in(struct arena *arena, struct bytes input)
{
    struct sealer sealer = make_sealer(arena);
    struct credentials granted = {0};
    struct error err;
    enum signin_status status = signin_check(sealer.config, sealer.key, NONCE, input, &granted, &err);

    FUZZ_REQUIRE(status != SIGNIN_ACCEPTED);
    return status != SIGNIN_UNREACHABLE;
}

static bool run_public_key(struct arena *arena, struct bytes input)
{
    struct error err;
    struct rsa_key *key = rsa_from_public_pem(input, &err);

    if (!key)
        return false;
    FUZZ_REQUIRE(!rsa_x931_verify(key, TOKEN_CONTENT, input));
    rsa_wrap(arena, key, RSA_SHA1, &(struct secret){{0}});
    rsa_free(key);
    return true;
}

static bool (*const parsers[])(struct arena *, struct bytes) = {
    run_envelope, run_round_trip, run_publication, run_reply, run_sign_in, run_public_key,
};

static bool run(struct arena *arena, struct bytes input)
{
    size_t choice = fuzz_take_choice(&input, COUNT_OF(parsers));

    return parsers[choice](arena, input);
}

static struct bytes with_load(struct arena *arena, const char *fields, struct bytes load)
{
    struct value *message = fuzz_yaml(arena, fields);

    map_set(message, "load", value_bytes(arena, load));
    map_set(message, "sig", value_bytes(arena, rsa_sign(arena, fuzz_key(), RSA_SHA1, load)));
    return msgpack_pack(arena, message);
}

static void seed(struct value *seeds)
{
    struct arena *arena = seeds->arena;
    struct secret key = {{0}};
    const char *pem = rsa_public_pem(arena, fuzz_key());
    const struct value *job = fuzz_yaml(arena, "{fun: test.ping, arg: [1, {a: b}], jid: '1'}");
    struct value *grant = fuzz_yaml(arena, "{nonce: " NONCE ", aes: a, session: b, sig: c, publish_port: 1}");
    struct bytes reply = envelope_seal(arena, &key, job, BYTES(NONCE));

    map_set_text(grant, "pub_key", pem);
    fuzz_add_seed(seeds, 0, reply);
    fuzz_add_seed(seeds, 1, msgpack_pack(arena, job));
    fuzz_add_seed(
        seeds, 2,
        with_load(arena, "{enc: aes, sig_algo: PKCS1v15-SHA1}", envelope_seal(arena, &key, job, BYTES(""))));
    fuzz_add_seed(seeds, 3, msgpack_pack(arena, value_bytes(arena, reply)));
    fuzz_add_seed(seeds, 4, with_load(arena, "enc: clear", msgpack_pack(arena, grant)));
    fuzz_add_seed(seeds, 5, bytes_of(pem));
}

const struct fuzz_target envelopes_target = {"envelopes", seed, run};

#include "transport/channel/sealed.h"

#include <errno.h>
#include <time.h>

#include "common/format/msgpack.h"
#include "common/value/print.h"
#include "crypto/bulk.h"

static struct value *outer_message(struct arena *arena, struct bytes sealed)
{
    struct value *message = value_map(arena);

    map_set_text(message, "enc", "aes");
    map_set(message, "load", value_bytes(arena, sealed));
    map_set_int(message, "version", PROTOCOL_VERSION);
    return message;
}

struct bytes sealed_request(struct arena *arena, const struct sealer *sealer, const struct value *load,
                            const char *nonce)
{
    const struct config *config = sealer->config;
    struct value *inner = value_map(arena);

    map_update(inner, load);
    map_set_text(inner, "id", config->id);
    map_set_int(inner, "ts", time(NULL));
    if (config->minion_sign_messages)
        map_set(inner, "sig",
                value_bytes(arena, rsa_sign(arena, sealer->key->private_key, signin_signing_hash(config),
                                            msgpack_pack(arena, inner))));
    map_set_text(inner, "nonce", nonce);
    map_set(inner, "tok", value_bytes(arena, sealer->key->token));

    struct value *message =
        outer_message(arena, envelope_seal(arena, &sealer->credentials.session, inner, BYTES("")));

    map_set_text(message, "id", config->id);
    map_set_text(message, "enc_algo", config->encryption_algorithm);
    map_set_text(message, "sig_algo", config->signing_algorithm);
    if (sealer->credentials.master_is_brine && value_is_text(map_get(load, "cmd"), "_serve_file"))
        map_set(message, "bulk", value_bool(true));
    return msgpack_pack(arena, message);
}

/* A pillar comes under a key of its own, and signed, with that key and the nonce inside the signature. */
static struct value *open_pillar(struct arena *arena, const struct sealer *sealer, const struct value *reply,
                                 const char *nonce, struct error *err)
{
    struct bytes wrapped = value_content(map_get(reply, "key"));
    const struct value *signed_part = NULL;
    const struct value *content = NULL;
    struct secret key;

    if (rsa_unwrap(sealer->key->private_key, signin_encryption_hash(sealer->config), wrapped, &key))
        signed_part = envelope_open(arena, &key, value_content(map_get(reply, "pillar")), BYTES(""), err);
    WIPE(key);

    struct bytes data = value_content(map_get(signed_part, "data"));

    if (rsa_verify(sealer->credentials.master_key, signin_signing_hash(sealer->config), data,
                   value_content(map_get(signed_part, "sig"))))
        content = msgpack_unpack(arena, data, err);
    if (bytes_equal(value_content(map_get(content, "key")), wrapped) &&
        value_is_text(map_get(content, "nonce"), nonce) && value_is(map_get(content, "pillar"), VALUE_MAP))
        return map_get(content, "pillar");
    error_set(err, "the pillar is damaged, wrongly signed, or the answer to another request");
    return NULL;
}

struct value *sealed_open_reply(struct arena *arena, const struct sealer *sealer, const struct value *load,
                                const char *nonce, struct bytes packed_reply, struct error *err)
{
    const struct value *reply = msgpack_unpack(arena, packed_reply, err);

    if (!reply)
        return NULL;
    if (value_is_text(map_get(load, "cmd"), "_pillar") && map_get(reply, "key"))
        return open_pillar(arena, sealer, reply, nonce, err);
    const struct value *bulk = map_get(reply, "bulk");

    if (bulk || reply->type == VALUE_BYTES) {
        struct value *result = (bulk ? bulk_open : envelope_open)(
            arena, &sealer->credentials.session, value_content(bulk ? bulk : reply), bytes_of(nonce), err);

        if (!result && err->code == EBADMSG)
            err->code = EKEYEXPIRED;
        return result;
    }
    error_set(err, "the master answered %.200s", value_repr(arena, reply));
    err->code = value_is_text(reply, "bad load") ? EKEYEXPIRED : 0;
    return NULL;
}

struct bytes sealed_hello(struct arena *arena, const struct sealer *sealer)
{
    struct value *proof = value_map(arena);

    map_set_text(proof, "id", sealer->config->id);
    map_set(proof, "tok", value_bytes(arena, sealer->key->token));
    return msgpack_pack(
        arena, outer_message(arena, envelope_seal(arena, &sealer->credentials.aes, proof, BYTES(""))));
}

struct bytes sealed_private_hello(struct arena *arena, const struct sealer *sealer, const char *nonce,
                                  int64_t since)
{
    struct value *hello = value_map(arena);

    map_set_text(hello, "nonce", nonce);
    map_set_int(hello, "since", since);
    map_set(hello, "syndic", value_bool(sealer->config->companion == COMPANION_SYNDIC));

    struct value *message =
        outer_message(arena, envelope_seal(arena, &sealer->credentials.session, hello, BYTES("")));

    map_set_text(message, "id", sealer->config->id);
    return msgpack_pack(arena, message);
}

static bool check_signature(const struct sealer *sealer, const struct value *outer, struct error *err)
{
    const struct value *signature = map_get(outer, "sig");
    enum rsa_hash hash;

    if (!signature && sealer->credentials.signs_jobs) {
        error_set(err, "it is not signed, though this master signs its jobs");
        err->code = EBADMSG;
        return false;
    }
    if (!signature)
        return !sealer->config->sign_pub_messages ||
               error_set(err, "it is not signed, and sign_pub_messages is set");
    if (rsa_hash_parse("PKCS1v15", map_cstring(outer, "sig_algo"), &hash) &&
        rsa_verify(sealer->credentials.master_key, hash, value_content(map_get(outer, "load")),
                   value_content(signature)))
        return true;
    return error_set(err, "its signature is wrong");
}

struct value *sealed_open_publication(struct arena *arena, const struct sealer *sealer, struct bytes payload,
                                      struct error *err)
{
    const struct value *outer = msgpack_unpack(arena, payload, err);

    if (!outer)
        return NULL;
    if (!value_is_text(map_get(outer, "enc"), "aes"))
        return value_null();
    if (!check_signature(sealer, outer, err))
        return NULL;

    const struct credentials *credentials = &sealer->credentials;
    struct bytes sealed = value_content(map_get(outer, "load"));
    struct value *job = envelope_open(arena, &credentials->aes, sealed, BYTES(""), err);

    /* A minion that has been deleted knows the former keys too, so those count only with a signature. */
    for (size_t i = 0; !job && map_get(outer, "sig") && i < credentials->former_count; i++)
        job = envelope_open(arena, &credentials->former[i], sealed, BYTES(""), err);
    return job;
}

#include "transport/channel/signin.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <strings.h>

#include "common/base/base64.h"
#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/value/print.h"
#include "crypto/digest.h"
#include "crypto/keypair.h"

/* One answer, as it is being checked. */
struct signin_answer {
    struct arena *arena;
    const struct config *config;
    struct error *err;
    struct bytes signed_part;
    struct bytes signature;
    const struct value *fields;
    const char *known_path;
    struct bytes known_pem; /* empty on first contact */
};

struct minion_key *minion_key_load(const struct config *config, struct error *err)
{
    struct rsa_key *private_key = keypair_ensure(config->pki_dir, "minion", config->keysize, err);
    if (!private_key)
        return NULL;

    struct arena *arena = arena_new();
    struct minion_key *key = arena_alloc(arena, sizeof *key);

    key->arena = arena;
    key->private_key = private_key;
    key->public_pem = rsa_public_pem(arena, private_key);
    key->token = rsa_x931_sign(arena, private_key, TOKEN_CONTENT);
    return key;
}

void minion_key_free(struct minion_key *key)
{
    if (!key)
        return;
    rsa_free(key->private_key);
    arena_free(key->arena);
}

void credentials_clear(struct credentials *credentials)
{
    rsa_free(credentials->master_key);
    freezero(credentials->former, credentials->former_count * sizeof *credentials->former);
    WIPE(*credentials);
}

enum rsa_hash signin_encryption_hash(const struct config *config)
{
    enum rsa_hash hash;

    rsa_hash_parse("OAEP", config->encryption_algorithm, &hash);
    return hash;
}

enum rsa_hash signin_signing_hash(const struct config *config)
{
    enum rsa_hash hash;

    rsa_hash_parse("PKCS1v15", config->signing_algorithm, &hash);
    return hash;
}

/* Salt's minion also sends a token for the master to decrypt. The signed nonce proves as much, for less. */
struct value *signin_message(struct arena *arena, const struct config *config, const struct minion_key *key,
                             const char *nonce)
{
    struct value *message = value_map(arena);
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "_auth");
    map_set_text(load, "id", config->id);
    map_set_text(load, "pub", key->public_pem);
    map_set_text(load, "nonce", nonce);
    map_set_text(load, "enc_algo", config->encryption_algorithm);
    map_set_text(load, "sig_algo", config->signing_algorithm);
    map_set(load, "brine", value_bool(true));
    if (key->autosign_grains)
        map_set(load, "autosign_grains", key->autosign_grains);
    map_set_text(message, "enc", "clear");
    map_set(message, "load", load);
    map_set_int(message, "version", PROTOCOL_VERSION);
    return message;
}

static bool signed_by(const struct signin_answer *answer, struct bytes pem, struct bytes content,
                      struct bytes signature)
{
    struct error unreadable;
    struct rsa_key *key = rsa_from_public_pem(pem, &unreadable);
    bool ok = key && rsa_verify(key, signin_signing_hash(answer->config), content, signature);

    rsa_free(key);
    return ok;
}

/* A rejection stops the minion, so where the master is known, no one else's word is taken for it. */
static enum signin_status read_refusal(const struct signin_answer *answer, const struct value *ret)
{
    bool pinned = answer->known_pem.len || answer->config->master_finger;

    if (value_is_text(ret, "full")) {
        error_set(answer->err, "it has reached its max_minions or max_pending_keys");
        return SIGNIN_PENDING;
    }
    if (value_truthy(ret)) {
        error_set(answer->err, "it has not accepted the key of %s yet", answer->config->id);
        return SIGNIN_PENDING;
    }
    error_set(answer->err,
              "it has rejected the key of %s, or holds another key under that id; to start afresh, "
              "delete the id there",
              answer->config->id);
    if (!pinned || signed_by(answer, answer->known_pem, answer->signed_part, answer->signature))
        return SIGNIN_REJECTED;
    error_prefix(answer->err, "in an answer that cannot be verified");
    return SIGNIN_UNTRUSTED;
}

static bool check_finger(const struct signin_answer *answer, struct bytes pem)
{
    const struct config *config = answer->config;

    if (!config->master_finger)
        return true;

    const char *finger = pem_fingerprint(answer->arena, pem, config->hash_type, answer->err);

    return finger && (strcasecmp(finger, config->master_finger) == 0 ||
                      error_set(answer->err, "its key has the fingerprint %s, but master_finger is %s",
                                finger, config->master_finger));
}

static bool check_key_signature(const struct signin_answer *answer)
{
    const struct config *config = answer->config;
    const char *path =
        arena_printf(answer->arena, "%s/%s.pub", config->pki_dir, config->master_sign_key_name);
    struct bytes signer;
    struct bytes signature;

    if (!pem_read(answer->arena, path, &signer, answer->err))
        return false;
    if (base64_decode(answer->arena, value_content(map_get(answer->fields, "pub_sig")), &signature) &&
        signed_by(answer, signer, value_content(map_get(answer->fields, "pub_key")), signature))
        return true;
    return error_set(answer->err, "its key is not signed by %s, as verify_master_pubkey_sign requires", path);
}

static bool check_master_key(const struct signin_answer *answer, struct bytes pem)
{
    const struct config *config = answer->config;
    bool known = bytes_equal(pem, answer->known_pem);

    if (!check_finger(answer, pem))
        return false;
    if (config->verify_master_pubkey_sign || config->always_verify_signature)
        return (known && !config->always_verify_signature) || check_key_signature(answer);
    if (known || !answer->known_pem.len || config->open_mode)
        return true;
    return error_set(answer->err,
                     "its key is not the one in %s; if the master's key was changed on purpose, "
                     "delete that file",
                     answer->known_path);
}

static void take_former_keys(const struct signin_answer *answer, struct credentials *granted)
{
    struct error absent;
    struct bytes keys =
        value_content(envelope_open(answer->arena, &granted->session,
                                    value_content(map_get(answer->fields, "former")), BYTES(""), &absent));

    granted->former_count = keys.len / sizeof *granted->former;
    if (!granted->former_count)
        return;
    granted->former = xcalloc(granted->former_count, sizeof *granted->former);
    memcpy(granted->former, keys.data, granted->former_count * sizeof *granted->former);
    explicit_bzero((char *)keys.data, keys.len);
}

static bool unwrap_keys(const struct signin_answer *answer, const struct minion_key *key,
                        struct credentials *granted)
{
    enum rsa_hash hash = signin_encryption_hash(answer->config);
    const struct value *fields = answer->fields;
    struct secret_text text;

    if (!map_get(fields, "session"))
        return error_set(answer->err, "it is too old: Brine needs Salt 3006.12, 3007.4 or later");
    if (!rsa_unwrap(key->private_key, hash, value_content(map_get(fields, "aes")), &granted->aes) ||
        !rsa_unwrap(key->private_key, hash, value_content(map_get(fields, "session")), &granted->session))
        return error_set(answer->err, "the keys that it sent cannot be decrypted");
    take_former_keys(answer, granted);

    const char *aes_hash = digest_sha256_hex(answer->arena, secret_to_text(&granted->aes, &text));

    WIPE(text);
    return rsa_x931_verify(granted->master_key, bytes_of(aes_hash), value_content(map_get(fields, "sig"))) ||
           error_set(answer->err, "the signature of its AES key is wrong");
}

static bool read_grant(const struct signin_answer *answer, const struct minion_key *key,
                       struct credentials *granted)
{
    struct bytes pem = pem_normalise(answer->arena, value_content(map_get(answer->fields, "pub_key")));
    const struct value *port = map_get(answer->fields, "publish_port");

    if (!check_master_key(answer, pem))
        return false;
    granted->master_key = rsa_from_public_pem(pem, answer->err);
    if (!granted->master_key)
        return error_prefix(answer->err, "its key cannot be used");
    if (!rsa_verify(granted->master_key, signin_signing_hash(answer->config), answer->signed_part,
                    answer->signature))
        return error_set(answer->err, "the signature of its answer is wrong");
    granted->publish_port = value_is(port, VALUE_INT) ? (int)(port->integer & UINT16_MAX) : 0;
    granted->master_is_brine = value_truthy(map_get(answer->fields, "brine"));
    granted->signs_jobs = value_truthy(map_get(answer->fields, "signs_jobs"));
    granted->private_jobs = value_truthy(map_get(answer->fields, "private_jobs"));
    return unwrap_keys(answer, key, granted) &&
           (bytes_equal(pem, answer->known_pem) || file_replace(answer->known_path, pem, 0644, answer->err));
}

static bool read_answer(struct signin_answer *answer, struct bytes packed_reply, const char *nonce)
{
    const struct value *reply = msgpack_unpack(answer->arena, packed_reply, answer->err);
    const struct value *load = map_get(reply, "load");

    if (!reply)
        return false;
    if (!value_is_string(load))
        return error_set(answer->err, "it answered %.200s", value_repr(answer->arena, load ? load : reply));
    answer->signed_part = load->text;
    answer->signature = value_content(map_get(reply, "sig"));
    answer->fields = msgpack_unpack(answer->arena, load->text, answer->err);
    return value_is_text(map_get(answer->fields, "nonce"), nonce) ||
           error_set(answer->err, "its answer is not to this sign-in");
}

static enum signin_status check_answer(struct signin_answer *answer, const struct minion_key *key,
                                       struct credentials *granted)
{
    const struct value *ret = map_get(answer->fields, "ret");
    bool is_syndic = answer->config->companion == COMPANION_SYNDIC;

    answer->known_path = path_join(answer->arena, answer->config->pki_dir,
                                   is_syndic ? "syndic_master.pub" : "minion_master.pub");
    if (!pem_read(answer->arena, answer->known_path, &answer->known_pem, answer->err) &&
        answer->err->code != ENOENT)
        return SIGNIN_UNTRUSTED;
    if (ret)
        return read_refusal(answer, ret);
    return read_grant(answer, key, granted) ? SIGNIN_ACCEPTED : SIGNIN_UNTRUSTED;
}

enum signin_status signin_check(const struct config *config, const struct minion_key *key, const char *nonce,
                                struct bytes packed_reply, struct credentials *credentials, struct error *err)
{
    struct signin_answer answer = {arena_new(), config, err};
    struct credentials granted = {0};
    enum signin_status status =
        read_answer(&answer, packed_reply, nonce) ? check_answer(&answer, key, &granted) : SIGNIN_UNREACHABLE;

    if (status == SIGNIN_ACCEPTED) {
        credentials_clear(credentials);
        *credentials = granted;
        WIPE(granted);
    }
    credentials_clear(&granted);
    arena_free(answer.arena);
    return status;
}

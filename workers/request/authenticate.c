#include "workers/request/authenticate.h"

#include <errno.h>
#include <math.h>
#include <time.h>

#include "common/base/clock.h"
#include "crypto/digest.h"
#include "store/pki/keys.h"
#include "transport/channel/challenge.h"
#include "transport/channel/signin.h"

enum {
    /* Older versions have no nonces or signatures. */
    OLDEST_VERSION = 2,
    /* Unpacked, a message can take forty times its size. */
    LARGEST_UNAUTHENTICATED = 1 << 20,
    REMEMBERED_TOKENS = 1 << 15,
};

void authenticate_session_key(struct secret *session, const struct master_secrets *secrets, const char *id,
                              struct bytes pem)
{
    struct buffer label = {0};

    buffer_add(&label, (struct bytes){id, strlen(id) + 1});
    buffer_add(&label, pem);
    secret_derive(session, &secrets->sessions, buffer_bytes(&label));
    buffer_free(&label);
}

/* A key's token never changes, so the hash of a pair that has been verified stands for the RSA operation. */
static bool token_fits(struct bytes pem, struct bytes token, struct error *err)
{
    static unsigned char verified[REMEMBERED_TOKENS][SHA256_SIZE];
    unsigned char hash[SHA256_SIZE];
    struct buffer pair = {0};

    buffer_add_big_endian(&pair, pem.len, sizeof(uint32_t));
    buffer_add(&pair, pem);
    buffer_add(&pair, token);
    digest_sha256(buffer_bytes(&pair), hash);
    buffer_free(&pair);

    unsigned char *slot =
        verified[bytes_big_endian((const char *)hash, sizeof(uint32_t)) % REMEMBERED_TOKENS];

    if (secrets_equal((struct bytes){(const char *)slot, SHA256_SIZE},
                      (struct bytes){(const char *)hash, SHA256_SIZE}))
        return true;

    struct rsa_key *key = rsa_from_public_pem(pem, err);
    bool fits = key && rsa_x931_verify(key, TOKEN_CONTENT, token);

    rsa_free(key);
    if (fits)
        memcpy(slot, hash, SHA256_SIZE);
    return fits || error_set(err, "its token was not made with its key");
}

bool authenticate_accepted(struct request *request, const char *id, struct bytes *pem, struct error *err)
{
    if (!id)
        return error_set(err, "it names no minion");
    if (keys_read(request->arena, request->handler->config, KEY_ACCEPTED, id, pem, err))
        return true;
    return err->code == ENOENT ? error_set(err, "the minion '%.300s' is not accepted", id) : false;
}

bool authenticate_token(struct request *request, const char *id, struct bytes token, struct bytes *pem,
                        struct error *err)
{
    return authenticate_accepted(request, id, pem, err) && token_fits(*pem, token, err);
}

static bool open_load(struct request *request, const struct value *message, struct error *err)
{
    request->load = envelope_open(request->arena, &request->reply_key,
                                  value_content(map_get(message, "load")), BYTES(""), err);
    return request->load && (request->load->type == VALUE_MAP || error_set(err, "its load is not a map"));
}

/* Salt's nonces are only random. Brine's also name the one place on one connection where they hold. */
static bool is_in_its_place(const struct request *request)
{
    struct bytes random;
    struct bytes claimed;

    if (!bytes_cut(value_content(map_get(request->load, "nonce")), BYTES(CHALLENGE_MARK), &random, &claimed))
        return true;
    return claimed.len && request->routing.challenge && bytes_is(claimed, request->routing.challenge);
}

/* The time that it has waited here is the master's doing. */
static double age_on_arrival(const struct request *request)
{
    double waited = clock_steady() - request->routing.arrived;

    return (double)time(NULL) - waited - value_number(map_get(request->load, "ts"), 0);
}

static bool open_version_3(struct request *request, const struct value *message,
                           const struct master_secrets *secrets, struct error *err)
{
    const char *id = map_cstring(message, "id");
    double ttl = request->handler->config->request_server_ttl;

    if (!authenticate_accepted(request, id, &request->minion_pem, err))
        return false;
    authenticate_session_key(&request->reply_key, secrets, id, request->minion_pem);
    if (!open_load(request, message, err) ||
        !token_fits(request->minion_pem, value_content(map_get(request->load, "tok")), err))
        return false;
    if (!value_is_text(map_get(request->load, "id"), id))
        return error_set(err, "the minion '%s' names another in its load", id);
    if (!is_in_its_place(request))
        return error_set(err, "it is a copy of a request by the minion '%s'", id);
    if (ttl > 0 && age_on_arrival(request) > ttl)
        return error_set(err, "it is older than request_server_ttl");
    request->id = id;
    request->wants_bulk = value_truthy(map_get(message, "bulk"));
    return true;
}

/* Sealed with the key that all minions share, and often without a token: an id is then only a claim. */
static bool open_version_2(struct request *request, const struct value *message,
                           const struct master_secrets *secrets, struct error *err)
{
    request->reply_key = secrets->aes;
    if (!open_load(request, message, err))
        return false;

    const char *id = map_cstring(request->load, "id");
    const struct value *token = map_get(request->load, "tok");

    if (id && (!authenticate_accepted(request, id, &request->minion_pem, err) ||
               (token && !token_fits(request->minion_pem, value_content(token), err))))
        return false;
    request->id = id;
    return true;
}

static bool open_sealed(struct request *request, const struct value *message, double version,
                        struct error *err)
{
    struct master_secrets secrets;
    bool ok =
        secrets_read(request->handler->config, &secrets, err) &&
        (version >= PROTOCOL_VERSION ? open_version_3 : open_version_2)(request, message, &secrets, err);

    WIPE(secrets);
    if (!ok)
        return false;
    if (!rsa_hash_parse("OAEP", map_cstring(message, "enc_algo"), &request->encryption_hash) ||
        !rsa_hash_parse("PKCS1v15", map_cstring(message, "sig_algo"), &request->signing_hash))
        return error_set(err, "it names an algorithm that is not supported");
    request->is_sealed = true;
    request->nonce = value_content(map_remove(request->load, "nonce"));
    map_remove(request->load, "tok");
    if (request->id)
        request_note_presence(request, request->id, NULL);
    return true;
}

/* A large message must be one sealed string, or come with the local key. */
static bool is_safe_to_unpack(const struct request *request, struct bytes packed)
{
    struct bytes load;
    struct bytes key;

    if (packed.len <= LARGEST_UNAUTHENTICATED)
        return true;
    if (!msgpack_field(packed, "load", &load) || packed.len - load.len > LARGEST_UNAUTHENTICATED)
        return false;
    return msgpack_content(load, &load) || (msgpack_field(load, "key", &key) && msgpack_content(key, &key) &&
                                            secrets_is_local_key(request->handler->config, key));
}

bool authenticate_message(struct request *request, struct bytes packed, struct error *err)
{
    if (!is_safe_to_unpack(request, packed))
        return error_set(err, "it is over 1 MiB, and neither sealed nor from a holder of the local key");

    const struct value *message = msgpack_unpack(request->arena, packed, err);
    if (!message)
        return false;

    double version = value_number(map_get(message, "version"), 0);
    double oldest = fmax((double)request->handler->config->minimum_auth_version, OLDEST_VERSION);

    if (!(version >= oldest))
        return error_set(err,
                         "it speaks protocol version %g, and the oldest served (minimum_auth_version) is %g",
                         version, oldest);
    if (value_is_text(map_get(message, "enc"), "aes"))
        return open_sealed(request, message, version, err);
    request->load = map_get(message, "load");
    return (value_is_text(map_get(message, "enc"), "clear") && value_is(request->load, VALUE_MAP)) ||
           error_set(err, "it is neither sealed nor in clear");
}

/* Sign-in, and the other requests that come before a session. */
#include "common/base/base64.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/identity.h"
#include "crypto/digest.h"
#include "crypto/keypair.h"
#include "store/pki/former_keys.h"
#include "transport/rpc/cluster.h"
#include "transport/rpc/store.h"
#include "workers/request/authenticate.h"
#include "workers/request/key_decision.h"
#include "workers/request/table.h"

enum {
    MOST_OFFERS = 3,
};

static const struct {
    const char *act; /* in the salt/auth event */
    enum log_level level;
    const char *logged;
} outcomes[] = {
    [KEY_OUTCOME_ACCEPT] = {"accept", LEVEL_INFO, "accepted"},
    [KEY_OUTCOME_PEND] = {"pend", LEVEL_INFO, "pending"},
    [KEY_OUTCOME_REJECT] = {"reject", LEVEL_INFO, "rejected"},
    [KEY_OUTCOME_DENY] = {"denied", LEVEL_ERROR, "denied, since another key holds that id"},
    [KEY_OUTCOME_FULL] = {"full", LEVEL_WARNING, "refused, since max_minions are connected"},
    [KEY_OUTCOME_CROWDED] = {"full", LEVEL_WARNING,
                             "refused, since max_pending_keys keys are waiting already"},
};

static void answer_in_clear(struct request *request, const struct value *load, const struct value *signature)
{
    struct value *reply = value_map(request->arena);

    map_set_text(reply, "enc", "clear");
    map_set(reply, "load", load);
    if (signature)
        map_set(reply, "sig", signature);
    request_answer(request, reply);
}

static void answer_signed(struct request *request, struct value *answer)
{
    struct arena *arena = request->arena;

    map_set(answer, "nonce", map_get(request->load, "nonce"));

    struct bytes packed = msgpack_pack(arena, answer);
    struct bytes signature = rsa_sign(arena, request->handler->master_key, request->signing_hash, packed);

    answer_in_clear(request, value_bytes(arena, packed), value_bytes(arena, signature));
}

static struct value *bare_answer(struct arena *arena, const struct value *ret)
{
    struct value *answer = value_map(arena);

    map_set(answer, "ret", ret);
    return answer;
}

static struct value *signature_of_key(struct request *request, struct error *err)
{
    const struct config *config = request->handler->config;
    struct arena *arena = request->arena;
    struct bytes saved;

    if (config->master_use_pubkey_signature)
        return file_read(arena, path_join(arena, config->pki_dir, config->master_pubkey_signature), &saved,
                         err)
                   ? value_string(arena, saved)
                   : NULL;

    struct rsa_key *signer = keypair_load(config->pki_dir, config->master_sign_key_name, err);
    if (!signer)
        return NULL;

    struct bytes signature =
        rsa_sign(arena, signer, request->signing_hash, bytes_of(request->handler->master_pem));

    rsa_free(signer);
    return value_text(arena, base64_encode(arena, signature));
}

static void add_wrapped(struct value *answer, const char *name, const struct request *request,
                        const struct rsa_key *minion_key, const struct secret *secret)
{
    struct bytes wrapped = rsa_wrap(request->arena, minion_key, request->encryption_hash, secret);

    map_set(answer, name, value_bytes(request->arena, wrapped));
}

/* The signature is the same for every minion until the key changes, and half of what a sign-in would cost. */
static struct bytes signature_of_aes(struct request *request, const struct secret *aes)
{
    struct handler *handler = request->handler;
    struct secret_text text;
    struct bytes hash = bytes_of(digest_sha256_hex(request->arena, secret_to_text(aes, &text)));

    WIPE(text);
    if (!secrets_equal(hash, buffer_bytes(&handler->signed_aes_hash))) {
        handler->signed_aes_hash.len = 0;
        handler->aes_signature.len = 0;
        buffer_add(&handler->signed_aes_hash, hash);
        buffer_add(&handler->aes_signature, rsa_x931_sign(request->arena, handler->master_key, hash));
    }
    return buffer_bytes(&handler->aes_signature);
}

static void add_keys(struct value *answer, struct request *request, const struct key_offer *offer,
                     const struct rsa_key *minion_key, const struct master_secrets *secrets)
{
    const struct rsa_key *master_key = request->handler->master_key;
    const struct value *token = map_get(request->load, "token");
    struct secret secret;

    add_wrapped(answer, "aes", request, minion_key, &secrets->aes);
    authenticate_session_key(&secret, secrets, offer->id, offer->pem);
    add_wrapped(answer, "session", request, minion_key, &secret);
    if (value_truthy(map_get(request->load, "brine")))
        map_set(
            answer, "former",
            value_bytes(request->arena, former_keys_seal(request->arena, request->handler->config, &secret)));
    if (token && rsa_unwrap(master_key, request->encryption_hash, value_content(token), &secret))
        add_wrapped(answer, "token", request, minion_key, &secret);
    map_set(answer, "sig", value_bytes(request->arena, signature_of_aes(request, &secrets->aes)));
    WIPE(secret);
}

/* See store/usual_pillar.h. */
static void tell_store_of_salt_minion(const struct request *request, const char *id)
{
    if (!request->handler->config->minion_data_cache || value_truthy(map_get(request->load, "brine")))
        return;
    store_admit_minion_tell(request->handler->store, &(struct store_admit_minion){id});
    ipc_flush(request->handler->store);
}

static void grant(struct request *request, const struct key_offer *offer, const struct rsa_key *minion_key)
{
    const struct config *config = request->handler->config;
    struct value *answer = value_map(request->arena);
    struct master_secrets secrets;
    struct error err;
    const struct value *key_signature =
        config->master_sign_pubkey ? signature_of_key(request, &err) : value_null();

    if (!key_signature || !secrets_read(config, &secrets, &err)) {
        request_fail(request, "%s", err.text);
        return;
    }
    map_set_text(answer, "enc", "pub");
    map_set_text(answer, "pub_key", request->handler->master_pem);
    map_set_int(answer, "publish_port", config->publish_port);
    map_set(answer, "brine", value_bool(true));
    map_set(answer, "signs_jobs", value_bool(config->sign_pub_messages));
    map_set(answer, "private_jobs", value_bool(true));
    if (config->master_sign_pubkey)
        map_set(answer, "pub_sig", key_signature);
    add_keys(answer, request, offer, minion_key, &secrets);
    WIPE(secrets);
    request_note_presence(request, offer->id, value_bool(value_truthy(map_get(request->load, "brine"))));
    tell_store_of_salt_minion(request, offer->id);
    answer_signed(request, answer);
}

static void announce(struct request *request, const struct key_offer *offer, enum key_outcome outcome)
{
    struct value *event = value_map(request->arena);

    log_write(outcomes[outcome].level, "The sign-in of %s from %s is %s", offer->id, request->address,
              outcomes[outcome].logged);
    map_set(event, "result", value_bool(outcome == KEY_OUTCOME_ACCEPT || outcome == KEY_OUTCOME_PEND));
    map_set_text(event, "act", outcomes[outcome].act);
    map_set_text(event, "id", offer->id);
    map_set(event, "pub", value_string(request->arena, offer->pem));
    if (request->handler->config->auth_events)
        event_send(request->handler->events, "salt/auth", event);
}

/* A sign-in whose key is readable. */
struct signin {
    struct request *request;
    struct key_offer offer;
    struct rsa_key *minion_key;
    struct key_decision decision;
    int offers;
};

static void conclude(const struct signin *signin, enum key_outcome outcome)
{
    struct request *request = signin->request;
    struct arena *arena = request->arena;

    announce(request, &signin->offer, outcome);
    if (outcome == KEY_OUTCOME_ACCEPT)
        grant(request, &signin->offer, signin->minion_key);
    else if (outcome == KEY_OUTCOME_FULL || outcome == KEY_OUTCOME_CROWDED)
        answer_signed(request, bare_answer(arena, value_text(arena, "full")));
    else
        answer_signed(request, bare_answer(arena, value_bool(outcome == KEY_OUTCOME_PEND)));
}

static void offer_to_cluster(struct signin *signin);

/* False means that the directories were behind the cluster, and have caught up. */
static void on_offer_committed(void *context, const struct value *placed, const char *failure)
{
    struct signin *signin = context;

    if (value_truthy(placed))
        conclude(signin, signin->decision.outcome);
    else if (placed && signin->offers < MOST_OFFERS)
        offer_to_cluster(signin);
    else
        request_fail(signin->request, "the key of %s must wait: %s", signin->offer.id,
                     placed ? "it keeps changing" : failure);
}

static void offer_to_cluster(struct signin *signin)
{
    struct request *request = signin->request;
    const struct key_decision *decision = &signin->decision;
    struct error err;

    if (!key_decision_make(request->arena, request->handler->config, &signin->offer, &signin->decision,
                           &err)) {
        request_fail(request, "%s", err.text);
        return;
    }
    if ((decision->from == KEY_REJECTED && decision->to == KEY_REJECTED) ||
        decision->outcome == KEY_OUTCOME_CROWDED) {
        conclude(signin, decision->outcome);
        return;
    }

    struct cluster_offer_key offer = {
        .id = signin->offer.id,
        .pem = value_string(request->arena, signin->offer.pem),
        .from = decision->from == KEY_STATE_COUNT ? NULL : keys_dir_name(decision->from),
        .to = keys_dir_name(decision->to),
    };

    signin->offers++;
    cluster_offer_key_send(request->handler->cluster, &offer, on_offer_committed, signin);
}

static void free_key(void *key)
{
    rsa_free(key);
}

static void consider(struct request *request, bool has_room)
{
    struct arena *arena = request->arena;
    struct signin *signin = arena_alloc(arena, sizeof *signin);
    struct key_offer offer = {map_cstring(request->load, "id"),
                              pem_normalise(arena, value_content(map_get(request->load, "pub"))),
                              map_get(request->load, "autosign_grains")};
    enum key_outcome outcome;
    struct error err;

    *signin = (struct signin){request, offer, rsa_from_public_pem(offer.pem, &err)};
    arena_defer(arena, free_key, signin->minion_key);
    if (!signin->minion_key) {
        log_warning("Refused the sign-in of %s from %s, for its key: %s", offer.id, request->address,
                    err.text);
        answer_signed(request, bare_answer(arena, value_bool(false)));
    } else if (!has_room) {
        conclude(signin, KEY_OUTCOME_FULL);
    } else if (request->handler->cluster) {
        offer_to_cluster(signin);
    } else if (key_decision_apply(arena, request->handler->config, &offer, &outcome, &err)) {
        conclude(signin, outcome);
    } else {
        request_fail(request, "%s", err.text);
    }
}

static void on_connected_known(void *context, const struct value *connected, const char *failure)
{
    struct request *request = context;

    if (!connected) {
        request_fail(request, "cannot count the minions: %s", failure);
        return;
    }

    bool has_room = connected->count < request->handler->config->max_minions;

    for (size_t i = 0; i < connected->count; i++)
        has_room |= value_equal(map_get(connected->items[i], "id"), map_get(request->load, "id"));
    consider(request, has_room);
}

static void serve_auth(struct request *request)
{
    struct arena *arena = request->arena;
    const struct value *load = request->load;

    if (!rsa_hash_parse("OAEP", map_cstring(load, "enc_algo"), &request->encryption_hash)) {
        answer_in_clear(request, bare_answer(arena, value_text(arena, "bad enc algo")), NULL);
    } else if (!rsa_hash_parse("PKCS1v15", map_cstring(load, "sig_algo"), &request->signing_hash)) {
        answer_in_clear(request, bare_answer(arena, value_text(arena, "bad sig algo")), NULL);
    } else if (!identity_valid(value_content(map_get(load, "id")))) {
        log_warning("Refused a sign-in from %s: '%.300s' cannot be a minion's id", request->address,
                    value_content(map_get(load, "id")).data);
        answer_signed(request, bare_answer(arena, value_bool(false)));
    } else if (request->handler->config->max_minions) {
        ipc_call(request->handler->own_publisher, "minions", NULL, on_connected_known, request);
    } else {
        consider(request, true);
    }
}

static void serve_ping(struct request *request)
{
    request_answer(request, request->load);
}

const struct request_kind signin_requests[] = {
    {"_auth", SENDER_ANYONE, serve_auth,
     FIELDS(NEEDS("id", FIELD_STRING), NEEDS("pub", FIELD_TEXT), NEEDS("nonce", FIELD_TEXT),
            TAKES("autosign_grains", FIELD_MAP))},
    {"ping", SENDER_ANYONE, serve_ping, NO_FIELDS},
    {0},
};

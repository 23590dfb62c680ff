/* Checking a subscriber's proof of its id for the publisher, which has no key to do so. */
#include "crypto/record.h"
#include "workers/request/authenticate.h"
#include "workers/request/table.h"

/* Salt's is sealed with the key that all minions share. */
static struct value *identify_by_token(struct request *request, const struct master_secrets *secrets,
                                       struct error *err)
{
    const struct value *hello =
        envelope_open(request->arena, &secrets->aes, map_get(request->load, "hello")->text, BYTES(""), err);
    struct bytes pem;

    if (!hello || !authenticate_token(request, map_cstring(hello, "id"), value_content(map_get(hello, "tok")),
                                      &pem, err))
        return NULL;
    return MAP_PICK(request->arena, hello, "id");
}

/*
 * The publisher gets a key for the connection, and a `grant` to pass on, from which only the minion learns
 * it.
 */
static struct value *identify_by_session(struct request *request, const struct master_secrets *secrets,
                                         struct error *err)
{
    struct arena *arena = request->arena;
    const char *id = map_cstring(request->load, "id");
    struct record_key key;
    struct secret session;
    struct bytes pem;

    if (!authenticate_accepted(request, id, &pem, err))
        return NULL;
    authenticate_session_key(&session, secrets, id, pem);
    record_key_generate(&key);

    const struct value *hello =
        envelope_open(arena, &session, map_get(request->load, "hello")->text, BYTES(""), err);
    /* A recorded request opens under that key too, and the grant would pass for the reply to it. */
    bool is_hello = hello && (!map_get(hello, "cmd") || error_set(err, "it is a request, and no hello"));
    struct value *identity = is_hello ? MAP_PICK(arena, hello, "since", "syndic") : NULL;

    if (identity) {
        struct value *raw = value_bytes(arena, record_key_bytes(&key));

        map_set_text(identity, "id", id);
        map_set(identity, "key", raw);
        map_set(
            identity, "grant",
            value_bytes(arena, envelope_seal(arena, &session, raw, value_content(map_get(hello, "nonce")))));
    }
    WIPE(session);
    WIPE(key);
    return identity;
}

static void serve_identify_subscriber(struct request *request)
{
    bool is_private = map_cstring(request->load, "id");
    const struct value *identity = NULL;
    struct master_secrets secrets;
    struct error err;

    if (secrets_read(request->handler->config, &secrets, &err))
        identity = (is_private ? identify_by_session : identify_by_token)(request, &secrets, &err);
    WIPE(secrets);
    if (!identity) {
        request_refuse(request, "%s", err.text);
        return;
    }
    request_note_subscription(request, map_cstring(identity, "id"), is_private);
    request_answer(request, identity);
}

const struct request_kind subscriber_requests[] = {
    {"identify_subscriber", SENDER_LOCAL, serve_identify_subscriber,
     FIELDS(NEEDS("hello", FIELD_STRING), TAKES("id", FIELD_TEXT))},
    {0},
};

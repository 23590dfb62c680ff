/* What minions report: results, events, and that they are leaving. */
#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "store/keyring.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

/* The master's own tags. A minion that could fire them could pass for the master, or for another minion. */
static const char *const reserved_tags[] = {
    "salt/job/*",     "salt/auth",    "salt/key",        "salt/run/*",    "salt/wheel/*",  "salt/cloud/*",
    "salt/cluster/*", "salt/batch/*", "salt/presence/*", "salt/minion/*", "salt/beacon/*", "minion/refresh/*",
};

static bool signature_is_right(struct request *request, struct bytes signature)
{
    struct error err;
    struct rsa_key *key = rsa_from_public_pem(request->minion_pem, &err);
    bool right =
        key && rsa_verify(key, request->signing_hash, msgpack_pack(request->arena, request->load), signature);

    rsa_free(key);
    return right;
}

/* NULL if the return can be taken. */
static const char *objection_to_return(struct request *request)
{
    const struct config *config = request->handler->config;
    const struct value *signature = map_remove(request->load, "sig");

    if (!value_is_none(map_get(request->load, "resource_id")))
        return "it is for a resource, and Brine's master keeps none";
    if (!signature)
        return config->require_minion_sign_messages
                   ? "it is not signed, as require_minion_sign_messages demands"
                   : NULL;
    if (signature_is_right(request, value_content(signature)))
        return NULL;
    if (config->drop_messages_signature_fail || config->require_minion_sign_messages)
        return "its signature is wrong";
    log_warning("A return from %s has a wrong signature", request_sender(request));
    return NULL;
}

/* A return that comes again, because its acknowledgement was lost, is acknowledged but not announced. */
static void on_return_stored(void *context, const struct value *is_first, const char *failure)
{
    struct request *request = context;

    if (!is_first) {
        request_fail(request, "its return was not stored: %s", failure);
        return;
    }
    if (value_truthy(is_first))
        event_send(request->handler->events,
                   arena_printf(request->arena, "salt/job/%s/ret/%s", map_cstring(request->load, "jid"),
                                request->id),
                   request->load);
    request_answer(request, NULL);
}

static void serve_return(struct request *request)
{
    struct handler *handler = request->handler;
    struct value *load = request->load;
    const char *objection = objection_to_return(request);

    if (objection) {
        log_error("Dropped a return from %s: %s", request_sender(request), objection);
        handler->refused++;
        request_answer(request, value_bool(false));
        return;
    }
    map_remove(load, "ts");
    if (value_is_text(map_get(load, "jid"), "req")) {
        map_set_text(load, "jid", request_new_jid(request));
        map_set(load, "arg",
                map_get(load, "fun_args") ? map_get(load, "fun_args") : value_list(request->arena));
        map_set_text(load, "tgt_type", "glob");
        map_set_text(load, "tgt", request->id);
    }
    if (handler->config->job_cache && !value_is_text(map_get(load, "jid"), "nocache"))
        ipc_call(handler->store, "save_return", load, on_return_stored, request);
    else
        on_return_stored(request, value_bool(true), NULL);
}

/* Whether `rest` is the id, or starts with it as a whole part. */
static bool starts_with_id(struct bytes rest, const char *id)
{
    size_t len = strlen(id);

    return bytes_starts_with(rest, bytes_of(id)) && (rest.len == len || rest.data[len] == '/');
}

static bool after_prefix(struct bytes tag, struct bytes prefix, struct bytes *rest)
{
    *rest = bytes_from(tag, prefix.len);
    return bytes_starts_with(tag, prefix);
}

static bool is_own_tag(struct bytes tag, const char *id)
{
    struct bytes rest;
    struct bytes part;

    if (after_prefix(tag, BYTES("salt/minion/"), &rest) || after_prefix(tag, BYTES("salt/beacon/"), &rest))
        return starts_with_id(rest, id);
    /* salt/job/JID/prog/ID/N and salt/job/JID/start/ID */
    return after_prefix(tag, BYTES("salt/job/"), &rest) && bytes_cut(rest, BYTES("/"), &part, &rest) &&
           bytes_cut(rest, BYTES("/"), &part, &rest) && (bytes_is(part, "prog") || bytes_is(part, "start")) &&
           starts_with_id(rest, id);
}

static bool may_fire(const char *tag, const char *id)
{
    /* An empty line ends a tag on the bus, so a newline would let the rest pose as the data. */
    if (!tag || !*tag || strchr(tag, '\n'))
        return false;
    for (size_t i = 0; i < COUNT_OF(reserved_tags); i++) {
        if (glob_matches(bytes_of(reserved_tags[i]), bytes_of(tag)))
            return is_own_tag(bytes_of(tag), id);
    }
    return true;
}

static void forward(struct request *request, const char *tag, const struct value *data)
{
    struct value *stamped = value_map(request->arena);

    if (!may_fire(tag, request->id) || !value_is(data, VALUE_MAP)) {
        log_warning(
            "Dropped the event '%.200s' from %s: its tag is not the minion's to use, or its data is no map",
            tag ? tag : "", request_sender(request));
        request->handler->refused++;
        return;
    }
    map_update(stamped, data);
    map_set_text(stamped, "id", request->id);
    event_send(request->handler->events, tag, stamped);
}

static void serve_minion_event(struct request *request)
{
    struct value *load = request->load;
    const struct value *events = map_get(load, "events");
    const char *pretag = map_cstring(load, "pretag");

    map_remove(load, "ts");
    map_remove(load, "sig");
    if (value_is_none(events))
        forward(request, map_cstring(load, "tag"), load);
    for (size_t i = 0; !value_is_none(events) && i < events->count; i++) {
        const struct value *event = events->items[i];
        const struct value *data = map_get(event, "data") ? map_get(event, "data") : event;
        const char *tag = map_cstring(event, "tag");

        if (tag && pretag)
            forward(request, arena_printf(request->arena, "%s/%s", pretag, tag), data);
        forward(request, tag, data);
    }
    request_answer(request, NULL);
}

/* Every Salt 3008 minion sends one as it starts, with or without resources. Salt 3007 answers the same. */
static void serve_register_resources(struct request *request)
{
    if (value_truthy(map_get(request->load, "resources")))
        log_warning("Brine's master keeps no resources, and %s has some", request_sender(request));
    request_answer(request, value_map(request->arena));
}

static struct value *withdraw_key(const struct request *request, struct arena *arena, struct error *err)
{
    struct value *ids = value_list(arena);

    list_append_text(ids, request->id);
    return keyring_withdraw(request->handler->config, ids, err) ? value_null() : NULL;
}

static void on_key_withdrawn(struct request *request, const struct value *result, const char *failure)
{
    if (!result)
        log_warning("%s could not revoke its key: %s", request_sender(request), failure);
    request_answer(request, value_bool(result != NULL));
}

static void serve_revoke_auth(struct request *request)
{
    const struct config *config = request->handler->config;

    if (config->allow_minion_key_revoke)
        slow_run(request, config->publish_timeout, withdraw_key, on_key_withdrawn);
    else
        on_key_withdrawn(request, NULL, "allow_minion_key_revoke is False");
}

const struct request_kind report_requests[] = {
    {"_return", SENDER_MINION, serve_return, FIELDS(NEEDS("jid", FIELD_JID), NEEDS("return", FIELD_ANY))},
    {"_minion_event", SENDER_MINION, serve_minion_event, FIELDS(TAKES("events", FIELD_LIST))},
    {"_register_resources", SENDER_MINION, serve_register_resources, NO_FIELDS},
    {"revoke_auth", SENDER_MINION, serve_revoke_auth, NO_FIELDS},
    {0},
};

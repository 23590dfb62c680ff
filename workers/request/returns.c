/* _return and revoke_auth: a minion's results, and the withdrawal of its own key. */
#include "workers/request/returns.h"

#include "common/base/log.h"
#include "common/value/redact.h"
#include "store/pki/keyring.h"
#include "store/resources.h"
#include "transport/client/job.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

static bool signature_is_right(struct request *request, struct bytes signature)
{
    struct error err;
    struct rsa_key *key = rsa_from_public_pem(request->minion_pem, &err);
    bool right =
        key && rsa_verify(key, request->signing_hash, msgpack_pack(request->arena, request->load), signature);

    rsa_free(key);
    return right;
}

const char *returns_check_signature(struct request *request)
{
    const struct config *config = request->handler->config;
    const struct value *signature = map_remove(request->load, "sig");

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

struct stored_return {
    struct request *request;
    const struct value *load;
    ipc_done *done;
    void *context;
    struct event_waiter bus;
};

static void on_announced(void *context)
{
    const struct stored_return *stored = context;

    stored->done(stored->context, value_null(), NULL);
}

/*
 * A return that its sender repeats, because the acknowledgement was lost, is not announced again. A return
 * that the router repeats may have been stored and not announced.
 */
static void on_filed(void *context, const struct value *is_first, const char *failure)
{
    struct stored_return *stored = context;
    struct event_sender *events = stored->request->handler->events;
    const struct value *load = stored->load;

    if (!is_first) {
        stored->done(stored->context, NULL, failure);
        return;
    }
    if (value_truthy(is_first) || request_is_repeat(stored->request))
        event_send(events,
                   arena_printf(stored->request->arena, "salt/job/%s/ret/%s", map_cstring(load, "jid"),
                                map_cstring(load, "id")),
                   load);
    /*
     * The router sends further results only as these are answered, so a slow bus loses none of their events.
     */
    stored->bus = (struct event_waiter){on_announced, stored};
    event_sender_await(events, &stored->bus);
}

/* A command asks the first of these whenever a job is slow. */
static bool returns_other_jobs(const struct value *load)
{
    static const char *const functions[] = {JOB_FIND, "saltutil.is_running", "saltutil.running"};

    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (value_is_text(map_get(load, "fun"), functions[i]))
            return true;
    }
    return false;
}

struct value *returns_redact_arguments(struct arena *arena, const struct value *load)
{
    struct value *shown = value_map(arena);

    map_update(shown, load);
    map_update(shown, redact_value_urls(arena, MAP_PICK(arena, load, "arg", "fun_args")));
    if (returns_other_jobs(load))
        map_update(shown, redact_value_urls(arena, MAP_PICK(arena, load, "return")));
    return shown;
}

void returns_store(struct request *request, const struct value *load, ipc_done *done, void *context)
{
    struct stored_return *stored = arena_alloc(request->arena, sizeof *stored);

    load = returns_redact_arguments(request->arena, load);
    *stored = (struct stored_return){request, load, done, context};
    if (request->handler->config->job_cache && !value_is_text(map_get(load, "jid"), "nocache"))
        ipc_call(request->handler->store, "save_return", load, on_filed, stored);
    else
        on_filed(stored, value_bool(true), NULL);
}

void returns_drop(struct request *request, const char *problem)
{
    log_error("Dropped a return from %s: %s", request_sender(request), problem);
    request->handler->refused++;
    request_answer(request, value_bool(false));
}

static void on_return_stored(void *context, const struct value *stored, const char *failure)
{
    struct request *request = context;

    if (stored)
        request_answer(request, NULL);
    else
        request_retry(request, request->handler->store, "a return was not stored: %s", failure);
}

/* Gives a resource's return that resource's id. On failure the request has been ended. */
static bool take_resources_id(struct request *request)
{
    const struct value *id = map_remove(request->load, "resource_id");
    struct error err;

    if (value_is_none(id))
        return true;

    const struct value *manager =
        resources_manager(request->arena, request->handler->config, value_cstring(id), &err);

    if (value_is_text(manager, request->id)) {
        map_set(request->load, "id", id);
        return true;
    }
    if (manager)
        returns_drop(request, "it is for a resource that this minion has not registered");
    else
        request_retry(request, NULL, "%s", err.text);
    return false;
}

static void serve_return(struct request *request)
{
    struct value *load = request->load;
    const char *problem = returns_check_signature(request);

    if (problem) {
        returns_drop(request, problem);
        return;
    }
    if (!take_resources_id(request))
        return;
    map_remove(load, "ts");
    if (value_is_text(map_get(load, "jid"), "req")) {
        map_set_text(load, "jid", request_new_jid(request));
        map_set(load, "arg",
                map_get(load, "fun_args") ? map_get(load, "fun_args") : value_list(request->arena));
        map_set_text(load, "tgt_type", "glob");
        map_set(load, "tgt", map_get(load, "id"));
    }
    returns_store(request, load, on_return_stored, request);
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
        slow_run(request, SLOW_KEY, config->publish_timeout, withdraw_key, on_key_withdrawn);
    else
        on_key_withdrawn(request, NULL, "allow_minion_key_revoke is False");
}

const struct request_kind report_requests[] = {
    {"_return", SENDER_MINION, serve_return,
     FIELDS(NEEDS("jid", FIELD_JID), NEEDS("return", FIELD_ANY), TAKES("resource_id", FIELD_TEXT))},
    {"revoke_auth", SENDER_MINION, serve_revoke_auth, NO_FIELDS},
    {0},
};

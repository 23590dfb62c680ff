#include "workers/request/request.h"

#include "common/base/log.h"
#include "crypto/bulk.h"
#include "store/pki/secrets.h"
#include "transport/client/gate.h"
#include "transport/client/uplink.h"

void request_answer_as_is(struct request *request, const struct value *reply)
{
    struct arena *arena = request->arena;
    struct value *routed = value_map(arena);

    WIPE(request->reply_key);
    if (request->is_local) {
        map_set(routed, "answer", reply ? reply : value_null());
        ipc_reply(request->routed, routed);
        return;
    }
    map_set(routed, "reply", &(struct value){VALUE_BYTES, .text = msgpack_pack(arena, reply)});
    map_set(routed, "from_minion", value_bool(request->id != NULL));
    ipc_reply(request->routed, routed);
}

void request_answer(struct request *request, const struct value *result)
{
    if (!request->is_sealed) {
        request_answer_as_is(request, result);
        return;
    }

    struct bytes sealed = (request->wants_bulk ? bulk_seal : envelope_seal)(
        request->arena, &request->reply_key, result, request->nonce);
    const struct value *reply = &(struct value){VALUE_BYTES, .text = sealed};

    if (request->wants_bulk) {
        struct value *marked = value_map(request->arena);

        map_set(marked, "bulk", reply);
        reply = marked;
    }
    if (sealed.len > MSGPACK_MAX_STRING)
        request_fail(request, "the reply is larger than the 50 MiB that a message may be");
    else
        request_answer_as_is(request, reply);
}

void request_report_stage(struct request *request, enum request_stage stage)
{
    ipc_progress(request->routed, value_int(request->arena, stage));
}

const char *request_new_jid(const struct request *request)
{
    const char *jid = map_cstring(request->routed->body, "jid");

    if (jid)
        return jid;
    jid = secrets_new_jid(request->arena, request->handler->config, request->handler->worker->index);
    ipc_progress(request->routed, value_text(request->arena, jid));
    return jid;
}

bool request_is_repeat(const struct request *request)
{
    return value_truthy(map_get(request->routed->body, "repeat"));
}

const char *request_sender(const struct request *request)
{
    if (request->is_local)
        return "a local command";
    if (request->id)
        return arena_printf(request->arena, "the minion %s at %s", request->id, request->address);
    return request->address;
}

/* A local caller may know why; a peer learns only `public_reply`. */
static void end_badly(struct request *request, const char *why, const char *public_reply)
{
    if (request->is_local)
        ipc_refuse(request->routed, "%s", why);
    else
        request_answer_as_is(request, value_text(request->arena, public_reply));
}

void request_fail(struct request *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *why = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    log_write(request->routed->is_abandoned ? LEVEL_INFO : LEVEL_ERROR, "Cannot serve a request from %s: %s",
              request_sender(request), why);
    end_badly(request, why, "the master could not serve the request; its log says why");
}

void request_retry(struct request *request, const struct ipc *failed, const char *format, ...)
{
    struct value *routed = value_map(request->arena);
    va_list arguments;

    va_start(arguments, format);
    const char *why = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    if (value_truthy(map_get(request->routed->body, "last_try"))) {
        request_fail(request, "%s", why);
        return;
    }
    WIPE(request->reply_key);
    map_set_text(routed, "retry", why);
    map_set(routed, "may_have_acted", value_bool(failed && !ipc_is_connected(failed)));
    ipc_reply(request->routed, routed);
}

bool request_defer(struct request *request)
{
    struct value *routed = value_map(request->arena);

    if (map_get(request->routed->body, "deferred"))
        return false;
    WIPE(request->reply_key);
    map_set(routed, "defer", value_bool(true));
    ipc_reply(request->routed, routed);
    return true;
}

void request_fail_openly(struct request *request, const char *why)
{
    if (!request->is_sealed || !value_truthy(map_get(request->load, UPLINK_WANTS_REASON))) {
        request_fail(request, "%s", why);
        return;
    }
    log_error("Cannot serve a request from %s: %s", request_sender(request), why);
    request_answer(request, value_text(request->arena, why));
}

void request_refuse(struct request *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *why = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    log_write(request->is_local ? LEVEL_DEBUG : LEVEL_WARNING, "Refused a request from %s: %.500s",
              request_sender(request), why);
    request->handler->refused++;
    end_badly(request, why, "bad load");
}

void request_note_presence(struct request *request, const char *id, const struct value *is_brine)
{
    struct value *heard = value_map(request->arena);

    map_set_text(heard, "id", id);
    map_set_text(heard, "address", request->address);
    if (is_brine)
        map_set(heard, "brine", is_brine);
    ipc_tell(request->handler->publisher, "heard", heard);
    /* A balancer may send its subscription to another member. */
    if (is_brine && request->handler->cluster)
        ipc_tell(request->handler->cluster, "heard", heard);
}

void request_note_subscription(struct request *request, const char *id, bool is_brine)
{
    struct value *heard = value_map(request->arena);

    map_set_text(heard, "id", id);
    map_set_text(heard, "address", "");
    map_set(heard, "subscribed", value_bool(true));
    map_set(heard, "subscribed_as_brine", value_bool(is_brine));
    if (request->handler->cluster)
        ipc_tell(request->handler->cluster, "heard", heard);
}

/* Salt's clients turn this form into an exception of that name. */
void request_deny(struct request *request, const char *why)
{
    struct value *reply = value_map(request->arena);
    struct value *error = value_map(request->arena);
    bool is_known = bytes_starts_with(bytes_of(why), BYTES(NOT_AUTHORIZED));

    log_warning("Refused a request from %s: %s", request_sender(request), why);
    request->handler->refused++;
    map_set_text(error, "name", is_known ? "AuthorizationError" : "AuthenticationError");
    map_set_text(error, "message", why);
    map_set(reply, "error", error);
    if (request->is_local)
        ipc_refuse(request->routed, "%s", why);
    else
        request_answer(request, reply);
}

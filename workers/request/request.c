#include "workers/request/request.h"

#include "common/base/log.h"
#include "crypto/bulk.h"
#include "store/pki/secrets.h"
#include "transport/client/uplink.h"
#include "transport/rpc/publisher.h"

static void end(struct request *request, const struct handler_reply *reply)
{
    WIPE(request->reply_key);
    ipc_reply(request->routed, handler_reply_pack(request->arena, reply));
}

void request_answer_as_is(struct request *request, const struct value *reply)
{
    if (request->is_local) {
        end(request, &(struct handler_reply){.answer = reply ? reply : value_null()});
        return;
    }

    struct value packed = {VALUE_BYTES, .text = msgpack_pack(request->arena, reply)};

    end(request, &(struct handler_reply){.reply = &packed, .from_minion = request->id != NULL});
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
    const char *jid = request->routing.jid;

    if (jid)
        return jid;
    jid = secrets_new_jid(request->arena, request->handler->config, request->handler->worker->index);
    ipc_progress(request->routed, value_text(request->arena, jid));
    return jid;
}

bool request_is_repeat(const struct request *request)
{
    return request->routing.is_repeat;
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
static void end_with_error(struct request *request, const char *why, const char *public_reply)
{
    if (request->is_local)
        ipc_refuse_as(request->routed, request->refusal, why);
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
    end_with_error(request, why, "the master could not serve the request; its log says why");
}

void request_retry(struct request *request, const struct ipc *failed, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *why = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    if (failed)
        request->refusal = ipc_refusal(failed);
    if (request->routing.is_last_try)
        request_fail(request, "%s", why);
    else
        end(request,
            &(struct handler_reply){.retry = why, .may_have_acted = failed && !ipc_is_connected(failed)});
}

bool request_defer(struct request *request)
{
    if (request->routing.was_deferred)
        return false;
    end(request, &(struct handler_reply){.defer = true});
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
    end_with_error(request, why, "bad load");
}

void request_note_presence(struct request *request, const char *id, const struct value *is_brine)
{
    struct publisher_heard heard = {.id = id, .address = request->address, .is_brine = is_brine};

    publisher_heard_tell(request->handler->own_publisher, &heard);
    /* A balancer may send its subscription to another member. */
    if (is_brine && request->handler->cluster)
        publisher_heard_tell(request->handler->cluster, &heard);
}

void request_note_subscription(struct request *request, const char *id, bool is_brine)
{
    struct publisher_heard heard = {
        .id = id, .address = "", .subscribed = true, .subscribed_as_brine = is_brine};

    if (request->handler->cluster)
        publisher_heard_tell(request->handler->cluster, &heard);
}

/* Salt's clients turn this form into an exception of that name. */
void request_deny(struct request *request, int code, const char *why)
{
    struct value *reply = value_map(request->arena);
    struct value *error = value_map(request->arena);
    bool is_known = code == REFUSAL_NOT_AUTHORIZED;

    log_warning("Refused a request from %s: %s", request_sender(request), why);
    request->handler->refused++;
    map_set_text(error, "name", is_known ? "AuthorizationError" : "AuthenticationError");
    map_set_text(error, "message", why);
    map_set(reply, "error", error);
    if (request->is_local)
        ipc_refuse_as(request->routed, code, why);
    else
        request_answer(request, reply);
}

#include "transport/ipc/ipc.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "transport/io/socket.h"
#include "transport/io/stream.h"
#include "transport/io/timer.h"
#include "transport/ipc/frame.h"

enum {
    /* A peer that leaves this much unread is cut off, and its calls fail. */
    QUEUE_LIMIT = 256 << 20,
};

struct open_call {
    TAILQ_ENTRY(open_call) link;
    int64_t number;
    ipc_done *done;
    void (*progress)(void *context, const struct value *report);
    void *context;
};

TAILQ_HEAD(open_calls, open_call);

struct ipc {
    struct ev_loop *loop;
    struct stream *stream; /* NULL while there is no connection */
    char *path;            /* to dial, or NULL */
    char *dial_failure;
    struct timer failure_report;

    struct ipc_settings settings;
    void *owner;
    void (*gone)(void *context);
    void *gone_context;

    int64_t last_call;
    struct open_calls calls;
    int refusal; /* of the call that is being finished */
    LIST_HEAD(, ipc_request) requests;
};

static void finish_call(struct open_calls *calls, struct open_call *call, const struct value *result,
                        const char *failure)
{
    struct open_call finished = *call;

    TAILQ_REMOVE(calls, call, link);
    free(call);
    finished.done(finished.context, result, failure);
}

static void abandon(struct ipc_request *request)
{
    bool is_first = request->call && !request->is_abandoned;

    request->is_abandoned |= is_first;
    if (is_first && request->abandoned)
        request->abandoned(request->abandoned_context);
}

static void disconnect(struct ipc *ipc, const char *why)
{
    struct open_calls failed = TAILQ_HEAD_INITIALIZER(failed);
    struct ipc_request *request;
    struct open_call *call;
    struct open_call *next;

    stream_free(ipc->stream);
    ipc->stream = NULL;
    ipc->refusal = 0;
    TAILQ_CONCAT(&failed, &ipc->calls, link); /* a callback may call again, on a new connection */
    while ((request = LIST_FIRST(&ipc->requests))) {
        LIST_REMOVE(request, link);
        request->from = NULL;
        abandon(request);
    }
    TAILQ_FOREACH_SAFE(call, &failed, link, next)
        finish_call(&failed, call, NULL, why);
}

static void on_closed(void *owner, const char *why)
{
    struct ipc *ipc = owner;

    disconnect(ipc, why);
    if (ipc->settings.service && ipc->settings.service->closed)
        ipc->settings.service->closed(ipc->owner, ipc);
    if (ipc->gone)
        ipc->gone(ipc->gone_context);
}

static void on_dial_failed(void *owner)
{
    struct ipc *ipc = owner;
    char *why = ipc->dial_failure;

    ipc->dial_failure = NULL;
    log_debug("%s", why);
    on_closed(ipc, why);
    free(why);
}

static int64_t call_number(const struct value *frame)
{
    const struct value *call = map_get(frame, "call");

    return value_is(call, VALUE_INT) ? call->integer : 0;
}

static void take_reply(struct ipc *ipc, const struct value *frame)
{
    const struct value *result = map_get(frame, "result");
    const char *failure = map_cstring(frame, "error");
    const struct value *report = map_get(frame, "progress");
    int64_t number = call_number(frame);
    struct open_call *call;

    ipc->refusal = result ? 0 : refusal_from_name(map_cstring(frame, "code"));
    TAILQ_FOREACH(call, &ipc->calls, link) {
        if (call->number != number)
            continue;
        if (!report)
            finish_call(&ipc->calls, call, result, result || failure ? failure : "the reply is empty");
        else if (call->progress)
            call->progress(call->context, report);
        return;
    }
}

static void take_abandon(struct ipc *ipc, int64_t number)
{
    struct ipc_request *request;

    LIST_FOREACH(request, &ipc->requests, link) {
        if (request->call == number) {
            abandon(request);
            return;
        }
    }
}

static void take_request(struct ipc *ipc, struct arena *arena, const struct value *frame)
{
    struct ipc_request *request = arena_alloc(arena, sizeof *request);

    request->arena = arena;
    request->op = map_cstring(frame, "op");
    request->body = map_get(frame, "body");
    request->from = ipc;
    request->call = call_number(frame);
    LIST_INSERT_HEAD(&ipc->requests, request, link);
    for (const struct ipc_op *op = ipc->settings.service ? ipc->settings.service->ops : NULL; op && op->name;
         op++) {
        if (strcmp(op->name, request->op) == 0) {
            op->serve(ipc->owner, request);
            return;
        }
    }
    ipc_refuse(request, "there is no operation '%s'", request->op);
}

static struct value *unpack_frame(struct ipc *ipc, struct arena *arena, struct bytes content)
{
    struct buffer plain = {0};
    struct error err;

    if (!ipc->settings.open)
        return msgpack_unpack(arena, content, &err);

    bool opened = ipc->settings.open(ipc->owner, content, &plain);
    struct value *frame = opened ? msgpack_unpack(arena, buffer_bytes(&plain), &err) : NULL;

    if (!opened)
        stream_abort(ipc->stream, "a frame was changed, repeated or sealed with another key");
    buffer_free(&plain);
    return frame;
}

static bool is_too_large(const struct ipc *ipc, struct bytes input)
{
    return ipc->settings.largest_frame && input.len >= FRAME_HEADER &&
           bytes_big_endian(input.data, FRAME_HEADER) > ipc->settings.largest_frame;
}

static size_t on_data(void *owner, struct bytes input)
{
    struct ipc *ipc = owner;
    struct bytes content = {0};

    if (ipc->settings.most_unsent && stream_queued(ipc->stream) > ipc->settings.most_unsent) {
        stream_limit_input(ipc->stream, 0);
        return 0;
    }

    enum scan_result scanned = is_too_large(ipc, input) ? SCAN_INVALID : frame_read(input, &content);

    if (scanned == SCAN_PARTIAL)
        return 0;

    struct arena *arena = arena_new();
    struct value *frame = scanned == SCAN_WHOLE ? unpack_frame(ipc, arena, content) : NULL;

    if (map_cstring(frame, "op")) {
        take_request(ipc, arena, frame);
        return FRAME_HEADER + content.len;
    }
    if (map_get(frame, "abandon"))
        take_abandon(ipc, call_number(frame));
    else if (value_is(frame, VALUE_MAP))
        take_reply(ipc, frame);
    else
        stream_abort(ipc->stream, "a frame is malformed, too deeply nested or too large");
    arena_free(arena);
    return FRAME_HEADER + content.len;
}

static void on_drained(void *owner)
{
    const struct ipc *ipc = owner;

    if (ipc->settings.most_unsent)
        stream_limit_input(ipc->stream, SIZE_MAX);
}

static const struct stream_events stream_events = {on_data, on_closed, on_drained};

static struct ipc *make(struct ev_loop *loop, const struct ipc_service *service, void *owner)
{
    struct ipc *ipc = xcalloc(1, sizeof *ipc);

    ipc->loop = loop;
    ipc->settings.service = service;
    ipc->owner = owner;
    TAILQ_INIT(&ipc->calls);
    LIST_INIT(&ipc->requests);
    timer_init(&ipc->failure_report, loop, on_dial_failed, ipc);
    return ipc;
}

struct ipc *ipc_new(struct ev_loop *loop, int fd, const struct ipc_service *service, void *owner)
{
    struct ipc *ipc = make(loop, service, owner);

    ipc->stream = stream_new(loop, fd, &stream_events, ipc);
    return ipc;
}

struct ipc *ipc_dial(struct ev_loop *loop, const struct config *config, enum endpoint endpoint,
                     const struct ipc_service *service, void *owner)
{
    struct ipc *ipc = make(loop, service, owner);
    struct arena *arena = arena_new();

    ipc->path = xstrdup(endpoint_path(arena, config, endpoint));
    arena_free(arena);
    return ipc;
}

void ipc_when_gone(struct ipc *ipc, void (*gone)(void *context), void *context)
{
    ipc->gone = gone;
    ipc->gone_context = context;
}

void ipc_free(struct ipc *ipc)
{
    if (!ipc)
        return;
    free(ipc->path);
    ipc->path = NULL;
    while (ipc->stream || !TAILQ_EMPTY(&ipc->calls))
        disconnect(ipc, "the process is stopping");
    timer_stop(&ipc->failure_report);
    free(ipc->dial_failure);
    free(ipc);
}

/* Without a connection, the loop soon fails the open calls. */
static bool ensure_connected(struct ipc *ipc)
{
    static double last_cut;

    if (ipc->stream && stream_queued(ipc->stream) > QUEUE_LIMIT) {
        if (log_limit_allows(&last_cut))
            log_error("Closing a connection to %s, which has left 256 MiB unread",
                      ipc->path ? ipc->path : "a local caller");
        stream_abort(ipc->stream, "the other process does not read what it is sent");
    }
    if (ipc->stream || ipc->dial_failure)
        return ipc->stream != NULL;

    struct error err;
    int fd = ipc->path ? socket_connect_unix(ipc->path, &err) : -1;

    if (fd != -1) {
        ipc->stream = stream_new(ipc->loop, fd, &stream_events, ipc);
        return true;
    }
    ipc->dial_failure = xstrdup(ipc->path ? err.text : "the other process has gone");
    timer_after(&ipc->failure_report, 0);
    return false;
}

static void end_frame(struct ipc *ipc, struct buffer *out, size_t begun)
{
    if (ipc->settings.seal)
        ipc->settings.seal(ipc->owner, out, begun);
    frame_end(out, begun);
}

static void send_call(struct ipc *ipc, const char *op, const struct value *body, int64_t number)
{
    if (!ensure_connected(ipc))
        return;

    struct buffer *out = stream_output(ipc->stream);
    size_t begun = out->len + FRAME_HEADER;

    frame_write_call(out, op, body, number);
    end_frame(ipc, out, begun);
}

static void send_about_call(struct ipc *ipc, int64_t number, const char *key, const struct value *value,
                            const char *code)
{
    struct buffer *out = stream_output(ipc->stream);
    size_t begun = frame_begin(out);

    msgpack_write_map_header(out, code ? 3 : 2);
    msgpack_write_text(out, "call");
    msgpack_write(out, &(struct value){VALUE_INT, .integer = number});
    msgpack_write_text(out, key);
    msgpack_write(out, value);
    if (code) {
        msgpack_write_text(out, "code");
        msgpack_write_text(out, code);
    }
    end_frame(ipc, out, begun);
}

struct open_call *ipc_call(struct ipc *ipc, const char *op, const struct value *body, ipc_done *done,
                           void *context)
{
    struct open_call *call = xmalloc(sizeof *call);

    *call = (struct open_call){.number = ++ipc->last_call, .done = done, .context = context};
    TAILQ_INSERT_TAIL(&ipc->calls, call, link);
    send_call(ipc, op, body, call->number);
    return call;
}

void ipc_on_progress(struct open_call *call, void (*progress)(void *context, const struct value *report))
{
    call->progress = progress;
}

void ipc_abandon(struct ipc *ipc, const struct open_call *call)
{
    if (ipc->stream)
        send_about_call(ipc, call->number, "abandon", value_bool(true), NULL);
}

struct dependent_call {
    struct ipc *ipc;
    const struct open_call *call;
};

static void abandon_dependent(void *context)
{
    const struct dependent_call *dependent = context;

    ipc_abandon(dependent->ipc, dependent->call);
}

void ipc_abandon_with(struct ipc_request *request, struct ipc *ipc, const struct open_call *call)
{
    struct dependent_call *dependent = arena_alloc(request->arena, sizeof *dependent);

    *dependent = (struct dependent_call){ipc, call};
    request->abandoned = abandon_dependent;
    request->abandoned_context = dependent;
    if (request->is_abandoned)
        ipc_abandon(ipc, call);
}

void ipc_tell(struct ipc *ipc, const char *op, const struct value *body)
{
    send_call(ipc, op, body, 0);
}

void ipc_configure(struct ipc *ipc, const struct ipc_settings *settings)
{
    ipc->settings = *settings;
}

struct stream *ipc_stream(const struct ipc *ipc)
{
    return ipc->stream;
}

int ipc_refusal(const struct ipc *ipc)
{
    return ipc->refusal;
}

bool ipc_is_connected(const struct ipc *ipc)
{
    return ipc->stream != NULL;
}

void ipc_read_now(struct ipc *ipc)
{
    if (ipc->stream)
        stream_read_now(ipc->stream);
}

void ipc_flush(struct ipc *ipc)
{
    if (ipc->stream)
        stream_flush(ipc->stream);
}

void ipc_progress(struct ipc_request *request, const struct value *report)
{
    if (!request->from || !request->call)
        return;
    send_about_call(request->from, request->call, "progress", report, NULL);
    ipc_flush(request->from);
}

static void end_request(struct ipc_request *request, const char *outcome, const struct value *value,
                        const char *code)
{
    if (request->from && request->call && ensure_connected(request->from))
        send_about_call(request->from, request->call, outcome, value, code);
    if (request->from)
        LIST_REMOVE(request, link);
    arena_free(request->arena);
}

void ipc_reply(struct ipc_request *request, const struct value *result)
{
    end_request(request, "result", result, NULL);
}

void ipc_refuse_as(struct ipc_request *request, int code, const char *why)
{
    end_request(request, "error", value_text(request->arena, why), refusal_name(code));
}

void ipc_refuse(struct ipc_request *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *why = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    ipc_refuse_as(request, 0, why);
}

void ipc_relay(void *request, const struct value *result, const char *failure)
{
    if (result)
        ipc_reply(request, result);
    else
        ipc_refuse(request, "%s", failure);
}

void ipc_relay_from(struct ipc_request *request, const struct ipc *ipc, const struct value *result,
                    const char *failure)
{
    if (result)
        ipc_reply(request, result);
    else
        ipc_refuse_as(request, ipc->refusal, failure);
}

struct forwarded_request {
    struct ipc_request *request;
    const struct ipc *ipc;
};

static void on_forwarded(void *context, const struct value *result, const char *failure)
{
    const struct forwarded_request *forwarded = context;

    ipc_relay_from(forwarded->request, forwarded->ipc, result, failure);
}

void ipc_forward(struct ipc_request *request, struct ipc *ipc, const char *op, const struct value *body)
{
    struct forwarded_request *forwarded = arena_alloc(request->arena, sizeof *forwarded);

    *forwarded = (struct forwarded_request){request, ipc};
    ipc_call(ipc, op, body, on_forwarded, forwarded);
}

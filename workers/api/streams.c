/* /events: the master's bus as server-sent events, for as long as the token and its rule last. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/format/json.h"
#include "common/value/print.h"
#include "crypto/digest.h"
#include "transport/client/gate.h"
#include "transport/ipc/ipc.h"
#include "workers/api/api.h"
#include "workers/common/bus_losses.h"

/*
 * How often each token is checked again. It also keeps the connection alive, and shows a client that has
 * gone.
 */
static const double CHECK_SECONDS = 5;

struct event_stream {
    LIST_ENTRY(event_stream) link;
    struct streams *streams;
    struct http_server_request *request; /* NULL once the stream has ended */
    char *token;
    double expires;
    bool is_being_checked;
};

struct streams {
    struct api *api;
    struct ipc *gate;
    struct event_listener *bus; /* only while there are readers */
    LIST_HEAD(, event_stream) readers;
    size_t count;
    size_t too_slow;
    double last_too_slow;
    struct bus_losses losses;
    struct timer check;
};

/* Leaves the time at which the token expires as the body. */
void streams_serve(struct query *query)
{
    struct error err;
    const struct value *expires =
        gate_ask_with(query->arena, query->api->config, "may_listen", session_credentials(query), NULL, &err);

    if (query->request->has_query)
        query_refuse(query, HTTP_BAD_REQUEST,
                     "/events takes no query; a token in one would reach the logs of proxies");
    else if (expires)
        query_answer_raw(query, "text/event-stream", bytes_of(value_str(query->arena, expires)));
    else
        query_fail(query, &err);
}

static void release(struct event_stream *reader)
{
    if (reader->request || reader->is_being_checked)
        return;
    free(reader->token);
    free(reader);
}

static void on_gone(void *context)
{
    struct event_stream *reader = context;
    struct streams *streams = reader->streams;

    LIST_REMOVE(reader, link);
    reader->request = NULL;
    release(reader);
    if (--streams->count)
        return;
    event_listener_free(streams->bus);
    streams->bus = NULL;
    timer_stop(&streams->check);
}

static void end(struct event_stream *reader)
{
    http_server_stream_end(reader->request);
    on_gone(reader);
}

/* With NULL, all of them. */
void streams_forget(struct streams *streams, const char *token)
{
    struct event_stream *reader;
    struct event_stream *next;

    LIST_FOREACH_SAFE(reader, &streams->readers, link, next) {
        if (!token || secrets_equal(bytes_of(reader->token), bytes_of(token)))
            end(reader);
    }
}

/* A reader that cannot keep up is disconnected, which it can notice; a gap in its events it could not. */
static void send_to_all(struct streams *streams, struct bytes text)
{
    double now = (double)clock_unix_micros() / 1e6;
    struct event_stream *reader;
    struct event_stream *next;

    LIST_FOREACH_SAFE(reader, &streams->readers, link, next) {
        bool is_behind = http_server_stream_queued(reader->request) > streams->api->config->event_queue_bytes;

        streams->too_slow += is_behind;
        if (is_behind && log_limit_allows(&streams->last_too_slow))
            log_warning("Ended the stream of events to %s, which fell more than event_queue_bytes behind",
                        reader->request->address);
        if (is_behind || now >= reader->expires)
            end(reader);
        else
            http_server_stream_add(reader->request, text);
    }
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct arena *arena = arena_new();
    struct value *event = value_map(arena);
    struct buffer text = {0};
    struct error err;
    const struct value *unpacked = msgpack_unpack(arena, data, &err);

    map_set(event, "tag", value_string(arena, tag));
    map_set(event, "data", unpacked ? unpacked : value_null());
    /* A line break in a minion's tag would start an event of its choosing. */
    buffer_printf(&text, "tag: %.*s\ndata: ", (int)strcspn(map_get(event, "tag")->text.data, "\r\n"),
                  tag.data);
    if (json_write(&text, event, &(struct json_style){.ensure_ascii = true}, &err)) {
        buffer_add_text(&text, "\n\n");
        send_to_all(owner, buffer_bytes(&text));
    }
    buffer_free(&text);
    arena_free(arena);
}

/* Clients connect again by themselves. */
static void on_bus_closed(void *owner, const char *why)
{
    struct streams *streams = owner;

    bus_losses_note(&streams->losses, why);
    streams_forget(streams, NULL);
}

static void on_checked(void *context, const struct value *expires, const char *failure UNUSED)
{
    struct event_stream *reader = context;

    reader->is_being_checked = false;
    if (reader->request && !expires)
        end(reader);
    else
        release(reader);
}

static void check_all(void *owner)
{
    struct streams *streams = owner;
    struct arena *arena = arena_new();
    struct value *credentials = value_map(arena);
    const struct value *body = gate_credentials_pack(arena, &(struct gate_credentials){credentials});
    struct event_stream *reader;

    LIST_FOREACH(reader, &streams->readers, link) {
        map_set_text(credentials, "token", reader->token);
        if (!reader->is_being_checked)
            ipc_call(streams->gate, "may_listen", body, on_checked, reader);
        reader->is_being_checked = true;
    }
    arena_free(arena);
    send_to_all(streams, BYTES(":\n"));
}

void streams_start(struct streams *streams, struct query *query)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};
    static const struct http_server_stream_events stream_events = {on_gone};
    struct error err;

    if (!streams->bus)
        streams->bus =
            event_listener_new(streams->api->worker->loop, streams->api->config, &events, streams, &err);
    if (!streams->bus) {
        query_fail(query, &err);
        http_server_respond(query->request, query->status, query->headers, query->body);
        return;
    }

    struct event_stream *reader = xmalloc(sizeof *reader);

    *reader = (struct event_stream){.streams = streams,
                                    .request = query->request,
                                    .token = xstrdup(query->token),
                                    .expires = strtod(arena_copy(query->arena, query->body), NULL)};
    LIST_INSERT_HEAD(&streams->readers, reader, link);
    if (!streams->count++)
        timer_every(&streams->check, CHECK_SECONDS);
    map_set_text(query->headers, "Cache-Control", "no-store");
    http_server_stream(query->request, query->headers, &stream_events, reader);
    http_server_stream_add(query->request, BYTES("retry: 400\n"));
}

struct streams *streams_new(struct api *api)
{
    struct streams *streams = xmalloc(sizeof *streams);

    *streams = (struct streams){api, ipc_dial(api->worker->loop, api->config, ENDPOINT_GATE, NULL, NULL)};
    timer_init(&streams->check, api->worker->loop, check_all, streams);
    worker_report(api->worker, "streams", &streams->count);
    worker_report_total(api->worker, "slow_streams_dropped", &streams->too_slow);
    bus_losses_report(&streams->losses, api->worker);
    return streams;
}

void streams_free(struct streams *streams)
{
    streams_forget(streams, NULL);
    ipc_free(streams->gate);
    free(streams);
}

#include "transport/ipc/event.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "transport/io/socket.h"
#include "transport/io/stream.h"
#include "transport/ipc/ask.h"
#include "transport/ipc/frame.h"

#define TAG_END BYTES("\n\n")

enum {
    MAP_OF_TWO = 0x82,
    FIRE_TIMEOUT = 10,
    SHORTEST_TRIMMED = 64,
    LARGEST_USUAL_QUEUE = 4 << 20,
};

struct event_sender {
    struct ev_loop *loop;
    const struct config *config;
    struct stream *stream;
    TAILQ_HEAD(, event_waiter) waiters;
    size_t dropped;
    double last_drop;
};

struct event_listener {
    struct stream *stream;
    struct msgpack_scan scan;
    const struct event_listener_events *events;
    void *owner;
};

/* Whole fields go, the largest first, so that a reader sees at once that one is missing. */
static void trim(struct value *data, size_t excess)
{
    struct value *marker = value_text(data->arena, EVENT_TRIMMED);
    size_t *sizes = arena_array(data->arena, data->count, sizeof *sizes);
    size_t largest = 0;
    size_t saved = 0;

    for (size_t i = 0; i < data->count; i++) {
        sizes[i] = msgpack_size(data->entries[i].value);
        largest = sizes[i] > largest ? sizes[i] : largest;
    }
    for (size_t bar = largest; saved < excess && bar >= SHORTEST_TRIMMED; bar /= 2) {
        for (size_t i = 0; i < data->count && saved < excess; i++) {
            if (sizes[i] < bar)
                continue;
            data->entries[i].value = marker;
            saved += sizes[i] - msgpack_size(marker);
            sizes[i] = 0;
        }
    }
}

static void write_frame(struct buffer *out, const char *tag, struct bytes data)
{
    struct buffer event = {0};
    size_t begun = frame_begin(out);

    buffer_add_text(&event, tag);
    buffer_add(&event, TAG_END);
    buffer_add(&event, data);
    msgpack_write_map_header(out, 2);
    msgpack_write_text(out, "head");
    msgpack_write_map_header(out, 0);
    msgpack_write_text(out, "body");
    msgpack_write_bin(out, buffer_bytes(&event));
    frame_end(out, begun);
    buffer_free(&event);
}

static void write_event(struct buffer *out, const struct config *config, const char *tag,
                        const struct value *data)
{
    struct arena *arena = arena_new();
    struct value *stamped = value_map(arena);
    struct buffer packed = {0};

    map_update(stamped, data);
    map_remove(stamped, EVENT_ORIGIN); /* so that no minion can pass for a member */
    map_set_text(stamped, "_stamp", clock_stamp(arena));
    msgpack_write(&packed, stamped);
    if (packed.len > config->max_event_size) {
        trim(stamped, packed.len - config->max_event_size);
        packed.len = 0;
        msgpack_write(&packed, stamped);
    }
    write_frame(out, tag, buffer_bytes(&packed));
    buffer_free(&packed);
    arena_free(arena);
}

static int connect_to_bus(const struct config *config, enum endpoint end, struct error *err)
{
    struct arena *arena = arena_new();
    int fd = socket_connect_unix(endpoint_path(arena, config, end), err);

    arena_free(arena);
    return fd;
}

static size_t discard(void *owner UNUSED, struct bytes input)
{
    return input.len;
}

static void release_waiters(void *owner)
{
    struct event_sender *sender = owner;
    struct event_waiter *waiter;

    while ((waiter = TAILQ_FIRST(&sender->waiters))) {
        TAILQ_REMOVE(&sender->waiters, waiter, link);
        waiter->caught_up(waiter->context);
    }
}

static void on_sender_closed(void *owner, const char *why UNUSED)
{
    struct event_sender *sender = owner;

    stream_free(sender->stream);
    sender->stream = NULL;
    release_waiters(sender);
}

struct event_sender *event_sender_new(struct ev_loop *loop, const struct config *config)
{
    struct event_sender *sender = xmalloc(sizeof *sender);

    *sender = (struct event_sender){loop, config};
    TAILQ_INIT(&sender->waiters);
    return sender;
}

void event_sender_free(struct event_sender *sender)
{
    if (sender)
        on_sender_closed(sender, NULL);
    free(sender);
}

const size_t *event_sender_dropped(const struct event_sender *sender)
{
    return &sender->dropped;
}

void event_sender_await(struct event_sender *sender, struct event_waiter *waiter)
{
    if (event_sender_queued(sender) > LARGEST_USUAL_QUEUE)
        TAILQ_INSERT_TAIL(&sender->waiters, waiter, link);
    else
        waiter->caught_up(waiter->context);
}

size_t event_sender_queued(const struct event_sender *sender)
{
    return sender->stream ? stream_queued(sender->stream) : 0;
}

/* NULL, once it is counted, if the event is lost. */
static struct buffer *room_for(struct event_sender *sender, const char *tag)
{
    static const struct stream_events events = {discard, on_sender_closed, release_waiters};
    struct error err;
    int fd = sender->stream ? -1 : connect_to_bus(sender->config, ENDPOINT_EVENT_PULL, &err);

    if (fd != -1)
        sender->stream = stream_new(sender->loop, fd, &events, sender);
    if (sender->stream &&
        stream_queued(sender->stream) <= sender->config->event_queue_bytes + sender->config->max_event_size)
        return stream_output(sender->stream);
    sender->dropped++;
    if (log_limit_allows(&sender->last_drop))
        log_error("Losing events, first of them %s: %s", tag,
                  sender->stream ? "the bus is more than event_queue_bytes behind" : err.text);
    return NULL;
}

void event_send(struct event_sender *sender, const char *tag, const struct value *data)
{
    struct buffer *out = room_for(sender, tag);

    if (out)
        write_event(out, sender->config, tag, data);
}

void event_relay(struct event_sender *sender, const char *tag, const struct value *data)
{
    struct buffer *out = room_for(sender, tag);
    struct buffer packed = {0};

    msgpack_write(&packed, data);
    if (out)
        write_frame(out, tag, buffer_bytes(&packed));
    buffer_free(&packed);
}

bool event_fire(const struct config *config, const char *tag, const struct value *data, struct error *err)
{
    struct arena *arena = arena_new();
    struct buffer frame = {0};

    write_event(&frame, config, tag, data);

    int fd = ipc_send_frames(endpoint_path(arena, config, ENDPOINT_EVENT_PULL), buffer_bytes(&frame),
                             FIRE_TIMEOUT, err);

    if (fd != -1)
        close(fd);
    buffer_free(&frame);
    arena_free(arena);
    return fd != -1;
}

enum scan_result event_frame_read(struct msgpack_scan *scan, struct bytes input, struct bytes *frame,
                                  size_t *used)
{
    if (!input.len || (unsigned char)input.data[0] != MAP_OF_TWO) {
        enum scan_result scanned = frame_read(input, frame);

        *used = scanned == SCAN_WHOLE ? FRAME_HEADER + frame->len : 0;
        return scanned;
    }

    enum scan_result scanned = msgpack_scan(scan, input, FRAME_LIMIT);

    *used = scanned == SCAN_WHOLE ? scan->offset : 0;
    *frame = bytes_slice(input, 0, *used);
    if (scanned == SCAN_WHOLE)
        *scan = (struct msgpack_scan){0};
    return scanned;
}

static size_t on_listener_data(void *owner, struct bytes input)
{
    struct event_listener *listener = owner;
    struct bytes frame;
    struct bytes event;
    struct bytes tag;
    struct bytes data;
    size_t used;
    enum scan_result scanned = event_frame_read(&listener->scan, input, &frame, &used);

    if (scanned == SCAN_INVALID)
        stream_abort(listener->stream, "the bus sent a malformed frame");
    if (scanned == SCAN_WHOLE && msgpack_field(frame, "body", &event) && msgpack_content(event, &event) &&
        bytes_cut(event, TAG_END, &tag, &data))
        listener->events->event(listener->owner, tag, data);
    return used;
}

static void on_listener_closed(void *owner, const char *why)
{
    struct event_listener *listener = owner;

    listener->events->closed(listener->owner, why);
}

struct event_listener *event_listener_on(struct ev_loop *loop, int fd,
                                         const struct event_listener_events *events, void *owner)
{
    static const struct stream_events stream_events = {on_listener_data, on_listener_closed};
    struct event_listener *listener = xcalloc(1, sizeof *listener);

    listener->events = events;
    listener->owner = owner;
    listener->stream = stream_new(loop, fd, &stream_events, listener);
    return listener;
}

struct event_listener *event_listener_new(struct ev_loop *loop, const struct config *config,
                                          const struct event_listener_events *events, void *owner,
                                          struct error *err)
{
    int fd = connect_to_bus(config, ENDPOINT_EVENT_PUB, err);

    return fd == -1 ? NULL : event_listener_on(loop, fd, events, owner);
}

struct value *event_join(struct arena *arena, struct bytes tag, struct bytes data)
{
    struct buffer event = {0};

    buffer_add(&event, tag);
    buffer_add(&event, TAG_END);
    buffer_add(&event, data);
    return value_from_buffer(arena, &event);
}

void event_listener_free(struct event_listener *listener)
{
    if (listener)
        stream_free(listener->stream);
    free(listener);
}

/*
 * The event bus's clients: senders and listeners. The sockets keep Salt's framing, so Salt's own clients can
 * use them.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <ev.h>

#include "common/config/config.h"
#include "common/format/msgpack.h"

#define EVENT_TRIMMED "VALUE_TRIMMED"
/* In the data of an event that was fired on another member of the cluster: that member's name. */
#define EVENT_ORIGIN "__peer_id"

/* Fires events from a worker's loop. It reconnects by itself; events in flight when the bus dies are lost. */
struct event_sender;

NEVER_NULL struct event_sender *event_sender_new(struct ev_loop *loop, const struct config *config);
void event_sender_free(struct event_sender *sender);
/* The bytes that the bus has not yet taken. */
size_t event_sender_queued(const struct event_sender *sender);
/* How many events it has had to drop, for as long as the sender lasts. */
const size_t *event_sender_dropped(const struct event_sender *sender);

struct event_waiter {
    void (*caught_up)(void *context);
    void *context;
    TAILQ_ENTRY(event_waiter) link;
};

/* Calls the waiter once the bus has taken all but a few megabytes, or has gone; which may be at once. */
void event_sender_await(struct event_sender *sender, struct event_waiter *waiter);
/* `data` is a map. The event gets a _stamp, and is trimmed to max_event_size. */
void event_send(struct event_sender *sender, const char *tag, const struct value *data);
/* For an event from another member's bus, which is already stamped and trimmed. */
void event_relay(struct event_sender *sender, const char *tag, const struct value *data);

/* As event_send, for code that may block. */
bool event_fire(const struct config *config, const char *tag, const struct value *data, struct error *err);

/*
 * Finds the next frame on either socket, with or without a length before it. For a whole one, `frame` is the
 * packed {head, body} and `used` is how much of `input` it took.
 */
enum scan_result event_frame_read(struct msgpack_scan *scan, struct bytes input, struct bytes *frame,
                                  size_t *used);

struct event_listener;

struct event_listener_events {
    /* `data` is still packed, since most events are not wanted. */
    void (*event)(void *owner, struct bytes tag, struct bytes data);
    /* The last call. */
    void (*closed)(void *owner, const char *why);
};

/* The listener gets every event that is fired after this returns. */
struct event_listener *event_listener_new(struct ev_loop *loop, const struct config *config,
                                          const struct event_listener_events *events, void *owner,
                                          struct error *err);
/* Takes a socket on which each frame's `body` is an event, as event_join makes it. */
NEVER_NULL struct event_listener *event_listener_on(struct ev_loop *loop, int fd,
                                                    const struct event_listener_events *events, void *owner);
NEVER_NULL struct value *event_join(struct arena *arena, struct bytes tag, struct bytes data);
void event_listener_free(struct event_listener *listener);

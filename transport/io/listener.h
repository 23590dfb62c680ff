/* Accepting connections on a socket that the supervisor has opened. */
#pragma once

#include <ev.h>
#include <stdbool.h>

struct listener_events {
    void (*accepted)(void *owner, int fd);
    /* Descriptors have run out. True if the owner has closed a connection to make room. May be NULL. */
    bool (*make_room)(void *owner);
};

/* Embed it in its owner's struct. */
struct listener {
    struct ev_loop *loop;
    ev_io watcher;
    ev_timer rest;
    const struct listener_events *events;
    void *owner;
};

void listener_start(struct listener *listener, struct ev_loop *loop, int fd,
                    const struct listener_events *events, void *owner);
void listener_stop(struct listener *listener);
/* Takes the connections that are waiting, without waiting for the loop to say so. */
void listener_accept_now(struct listener *listener);

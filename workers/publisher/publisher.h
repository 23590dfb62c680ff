/* The state of the `publisher` worker, which its files share. */
#pragma once

#include "supervisor/worker.h"
#include "transport/io/listener.h"
#include "transport/ipc/ipc.h"
#include "workers/publisher/backlog.h"
#include "workers/publisher/presence.h"

struct publisher {
    struct worker *worker;
    struct listener listener;
    struct ipc *router;
    struct presence presence;
    struct backlog backlog;
    double started;
    int64_t latest_serial;

    size_t connected;
    size_t publications;
    size_t too_slow;
    size_t unidentified_dropped;
};

/* subscriber.c */
extern const struct listener_events subscriber_listener_events;
void subscriber_free(struct subscriber *subscriber);

/* deliver.c: serves a struct publisher_publish. */
void deliver_publication(void *owner, struct ipc_request *request);

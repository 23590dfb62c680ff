/* Giving each request to a handler. */
#pragma once

#include "supervisor/worker.h"
#include "transport/ipc/ipc.h"

enum lane {
    LANE_SIGN_IN, /* has a handler to itself, and the help of any that is idle */
    LANE_PUBLISH, /* always the same handler, so that jobs go out in the order of their serials */
    LANE_GENERAL, /* the least busy handler */
    LANE_COUNT,
};

/* Part of its sender's struct, which must last until `done` is called. */
struct errand {
    TAILQ_ENTRY(errand) link;
    enum lane lane;
    const char *op;
    const struct value *body;
    size_t size;
    bool abandoned; /* its sender has gone, so it is not worth starting */
    ipc_done *done;
    void *context;

    struct seat *seat;
    double submitted;
};

struct dispatcher;

NEVER_NULL struct dispatcher *dispatcher_new(struct worker *worker);
/* Its errands fail. */
void dispatcher_free(struct dispatcher *dispatcher);
/* Past request_queue_bytes, it fails at once. */
void dispatcher_submit(struct dispatcher *dispatcher, struct errand *errand);

/*
 * Changes on their way to another member's store, of which only a few megabytes are unconfirmed at a time.
 * The rest wait, and so do their senders. A member that stops confirming is passed over, and later told to
 * catch up.
 */
#pragma once

#include "workers/cluster/cluster.h"

struct peer;

enum {
    COPY_WINDOW = 4 << 20,
};

/* For how long a member may confirm nothing before others stop waiting for it. */
#define STALL_SECONDS 2.0

/* Part of a peer. */
struct copy_queue {
    TAILQ_HEAD(copy_list, queued_copy) urgent; /* these have a second window, so that they pass the others */
    struct copy_list ordinary;
    struct copy_list unconfirmed;
    size_t unconfirmed_bytes;
    double progress_at;
    bool is_stalled; /* until it has confirmed all that it was sent */
    bool has_missed; /* the owner sets it, once a change that passed it over is stored elsewhere */
    double last_wait;
    double last_passed_over;
};

struct copy_order {
    const struct ipc_request *request; /* it must last until `done` */
    bool is_urgent;
    bool wants_result; /* otherwise it is done once it is sent */
    /* Called once, perhaps at once. `result` may be NULL. */
    void (*done)(void *context, struct peer *peer, bool was_passed_over, const struct value *result);
    void *context;
};

void copy_queue_init(struct copy_queue *queue);
void copy_queue_add(struct peer *peer, const struct copy_order *order);
/* Sends what there is room for, and gives up waiting for a member that has stalled or gone. */
void copy_queue_tick(struct peer *peer);

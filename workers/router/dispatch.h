/* Giving each request to a handler, and to another if that one dies or asks for another try. */
#pragma once

#include "supervisor/worker.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"
#include "transport/rpc/handler.h"
#include "workers/common/routing.h"

/* The router's queues of requests, in the order in which they are served. */
enum lane {
    LANE_GENERAL,     /* the least busy handler */
    LANE_PUBLISH,     /* always the same handler, so that jobs go out in the order of their serials */
    LANE_SIGN_IN,     /* has a handler to itself, and the help of any that is idle */
    LANE_MEDIUM,      /* a megabyte at a time, so that a small request finds little ahead of it */
    LANE_LARGE,       /* a few megabytes at a time, since a handler and the store make several copies */
    LANE_PILLAR,      /* a handler has deferred it. Here a request takes a tenth of the memory */
    LANE_LARGE_REPLY, /* its reply found no room, and is made again when there is some */
    LANE_COUNT,
};

enum routed_request_state {
    ROUTED_REQUEST_QUEUED,
    ROUTED_REQUEST_WITH_HANDLER,
    ROUTED_REQUEST_DELAYED, /* before another try */
};

/* Part of its sender's struct, which must last until `done` is called. Set the fields above the gap. */
struct routed_request {
    enum lane lane;
    struct arena *arena; /* that `body` is in */
    struct handler_request body;
    size_t size;
    double arrived;
    bool is_local;
    bool sender_gives_up; /* on a failure, so the request is tried for much longer */
    void (*done)(void *context, const struct handler_reply *reply,
                 const char *failure); /* one of them is NULL */
    void (*changed)(void *context);    /* its stage or routed_request_is_slow may have; or NULL */
    void *context;

    struct dispatcher *dispatcher;
    TAILQ_ENTRY(routed_request) link; /* in its lane's queue */
    LIST_ENTRY(routed_request) open;
    enum routed_request_state state;
    enum request_stage stage;
    struct handler_slot *slot;
    struct ipc *handler;
    struct open_call *call;
    size_t reply_size; /* as it was when it found no room */
    size_t in_window;  /* its share of what its lane has with handlers */
    struct timer delay;
    double first_retry;
    int retries;
    int refusal; /* for `done`: the code of a handler's refusal, or 0 */
    int deaths;  /* of handlers that had it */
    bool is_abandoned;
    bool is_unwanted;
    bool is_unrepeatable;
};

/* `cmd` is empty for a sealed request. */
enum lane lane_for(struct bytes cmd, size_t size);

/* `make_room` is as for ipc_server_when_full, for the handlers' socket. */
NEVER_NULL struct dispatcher *dispatcher_new(struct worker *worker, bool (*make_room)(void *context),
                                             void *context);
/* Requests are dropped from now on without a warning, since their senders are about to be cut off. */
void dispatcher_stop(struct dispatcher *dispatcher);
/* The open requests fail. */
void dispatcher_free(struct dispatcher *dispatcher);
void dispatcher_submit(struct dispatcher *dispatcher, struct routed_request *routed);
/* The replies that have not been written to their peers had `before` bytes, and now have `after`. */
void dispatcher_count_unsent(struct dispatcher *dispatcher, size_t before, size_t after);
/* When the oldest request from the network arrived that may be a result and is not answered, or INFINITY. */
double dispatcher_oldest(const struct dispatcher *dispatcher);

/*
 * The request's sender has gone, so the handler skips work that only makes an answer. Unless it
 * `may_be_result`, no handler is given it from now on, and it may end within this call.
 */
void routed_request_abandon(struct routed_request *routed, bool may_be_result);
/* Whether the request is in a handler's task queue, is deferred, or has failed again and again. */
bool routed_request_is_slow(const struct routed_request *routed);

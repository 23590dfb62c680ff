/*
 * Calls between Brine's processes. A frame is a 4-byte big-endian length and a msgpack map: {op, body, call?}
 * one way, {call, result} or {call, error, code?} back. Either end of a connection may call the other. While
 * a call is open, its caller may send {call, abandon}, and the other end {call, progress}.
 */
#pragma once

#include <bsd/sys/queue.h>
#include <ev.h>

#include "common/base/buffer.h"
#include "common/config/config.h"
#include "transport/ipc/endpoint.h"
#include "transport/ipc/refusal.h"

struct ipc;
struct open_call;
struct stream;

/*
 * A call from the other end. End it exactly once, now or later, with ipc_reply or ipc_refuse. That frees it
 * and its arena.
 */
struct ipc_request {
    struct arena *arena;
    const char *op;
    const struct value *body;
    struct ipc *from;  /* NULL once the caller has gone */
    bool is_abandoned; /* the caller has gone, or has said that it wants no result */
    /* The server may set this callback, for when that happens. The request must still be ended. */
    void (*abandoned)(void *context);
    void *abandoned_context;

    int64_t call;
    LIST_ENTRY(ipc_request) link;
};

struct ipc_op {
    const char *name;
    void (*serve)(void *owner, struct ipc_request *request);
};

struct ipc_service {
    const struct ipc_op *ops;                        /* ends with {0}; or NULL */
    void (*closed)(void *owner, struct ipc *closed); /* after its open calls have failed; or NULL */
};

/* Called once, from the loop. `result` is NULL on failure, and lasts only for this call. */
typedef void ipc_done(void *context, const struct value *result, const char *failure);

/* Takes over a connected socket. `service` may be NULL. */
NEVER_NULL struct ipc *ipc_new(struct ev_loop *loop, int fd, const struct ipc_service *service, void *owner);
/* Connects when there is something to send, and again after the other worker has been replaced. */
NEVER_NULL struct ipc *ipc_dial(struct ev_loop *loop, const struct config *config, enum endpoint endpoint,
                                const struct ipc_service *service, void *owner);
/* `gone` is the last callback when the connection closes, so its owner can free it there. */
void ipc_when_gone(struct ipc *ipc, void (*gone)(void *context), void *context);
/* The connection's open calls fail at once. Takes NULL. */
void ipc_free(struct ipc *ipc);

/*
 * A call in flight when the connection breaks fails, and may or may not have had its effect. In `done`,
 * ipc_is_connected tells that from a refusal. The result lasts until `done` is called.
 */
struct open_call *ipc_call(struct ipc *ipc, const char *op, const struct value *body, ipc_done *done,
                           void *context);
/* `progress` gets the call's context, and what the other end gives to ipc_progress. */
void ipc_on_progress(struct open_call *call, void (*progress)(void *context, const struct value *report));
/* Tells the other end that the result is no longer wanted. `done` is still called. */
void ipc_abandon(struct ipc *ipc, const struct open_call *call);
/* For a call that serves `request`, and ends before it: if that is abandoned, so is the call. */
void ipc_abandon_with(struct ipc_request *request, struct ipc *ipc, const struct open_call *call);
/* A call whose outcome is not wanted. */
void ipc_tell(struct ipc *ipc, const char *op, const struct value *body);
/* Passes a request on to another process, and the outcome back. */
void ipc_forward(struct ipc_request *request, struct ipc *ipc, const char *op, const struct value *body);
/* In the `done` of a call that has failed: the enum refusal that came with the failure, or 0. */
int ipc_refusal(const struct ipc *ipc);
bool ipc_is_connected(const struct ipc *ipc);
void ipc_flush(struct ipc *ipc);
/* Serves what has arrived, without waiting for the loop. */
void ipc_read_now(struct ipc *ipc);

/* For a connection from the network, whose other end must first prove who it is. */
struct ipc_settings {
    const struct ipc_service *service;
    size_t largest_frame; /* 0 for the usual limit */
    /* Unless NULL, these encrypt what `out` holds from `start` on, and decrypt a frame's content. */
    void (*seal)(void *owner, struct buffer *out, size_t start);
    bool (*open)(void *owner, struct bytes sealed, struct buffer *plain);
    /* Unless 0, it stops reading once this many bytes wait to be written. The other end must never stop. */
    size_t most_unsent;
};

/* The settings hold from the next frame on, in both directions. */
void ipc_configure(struct ipc *ipc, const struct ipc_settings *settings);
/* NULL while there is no connection. */
struct stream *ipc_stream(const struct ipc *ipc);

/* Only for a caller on a loop. The report is flushed, so the caller has it even if this process then dies. */
void ipc_progress(struct ipc_request *request, const struct value *report);
/* `result` may be NULL, for None. */
void ipc_reply(struct ipc_request *request, const struct value *result);
void ipc_refuse(struct ipc_request *request, const char *format, ...) PRINTF_LIKE(2, 3);
/* `code` is sent too if it is an enum refusal. */
void ipc_refuse_as(struct ipc_request *request, int code, const char *why);
/* Replies with `result`, or if that is NULL refuses, without a code. It suits as a task_done. */
void ipc_relay(void *request, const struct value *result, const char *failure);
/* The same in the `done` of a call on `ipc`, with that call's code. */
void ipc_relay_from(struct ipc_request *request, const struct ipc *ipc, const struct value *result,
                    const char *failure);

struct ipc_server;

/* Serves the daemon's own user and root, and no one else. */
NEVER_NULL struct ipc_server *ipc_server_new(struct ev_loop *loop, int fd, const struct ipc_service *service,
                                             void *owner);
/* When descriptors run out, `make_room` closes a less important connection, and says whether it found one. */
void ipc_server_when_full(struct ipc_server *server, bool (*make_room)(void *context), void *context);
void ipc_server_free(struct ipc_server *server);

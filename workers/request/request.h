/* One request, as the function that serves it sees it. */
#pragma once

#include "auth/acl.h"
#include "crypto/rsa.h"
#include "supervisor/worker.h"
#include "transport/ipc/event.h"
#include "transport/ipc/ipc.h"
#include "transport/rpc/handler.h"
#include "workers/common/routing.h"

/* The state that a request handler shares among its requests. */
struct handler {
    struct worker *worker;
    const struct config *config;
    struct rsa_key *master_key;
    const char *master_pem;
    struct buffer signed_aes_hash;
    struct buffer aes_signature;
    struct ipc *router; /* as a local caller, to publish */
    struct ipc *store;  /* these two stand for those of all members, in a cluster */
    struct ipc *publishers;
    struct ipc *own_publisher;
    struct ipc *gate;
    struct ipc *cluster; /* NULL outside one */
    struct event_sender *events;
    struct slow_queues *slow;
    struct files *files;
    size_t open_pillars;
    size_t refused;
};

enum sender {
    SENDER_ANYONE,
    SENDER_CALLER,     /* the operator, or a user with credentials: `caller` says who, and their rules */
    SENDER_LOCAL,      /* came by the local socket */
    SENDER_ANY_MINION, /* signed in; under protocol 2 it need not say who it is, and `id` may be NULL */
    SENDER_MINION,     /* signed in, as `id` */
};

/*
 * End each request exactly once, now or later, with one of the request_answer, _fail, _refuse or _deny
 * functions. That frees it and its arena.
 */
struct request {
    struct handler *handler;
    struct arena *arena;
    struct value *load; /* it has the fields that its row demands */
    const char *id;     /* proved by the session and the token, never taken from the load alone */
    struct caller caller;
    struct owner_lookup *owner_lookup; /* for job_owner.c; or NULL */
    const char *address;
    struct bytes minion_pem;
    enum rsa_hash encryption_hash;
    enum rsa_hash signing_hash;

    struct ipc_request *routed;
    struct handler_request routing; /* the body of that */
    int refusal;                    /* the code for a local caller, should the request fail; or 0 */
    bool is_local;
    bool is_sealed;
    bool wants_bulk; /* the reply in the envelope of crypto/bulk.h */
    struct secret reply_key;
    struct bytes nonce;
};

/* Sealed if the request was. `result` may be NULL, for None. */
void request_answer(struct request *request, const struct value *result);
/* For the few replies that are not sealed with the session's key. */
void request_answer_as_is(struct request *request, const struct value *reply);
/* The master's own failure. It is logged, and the sender is told of it, but not why. */
void request_fail(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * A failure that may pass, of a call on `failed` or with NULL of no other worker. The router gives the
 * request again, and only its last try fails.
 */
void request_retry(struct request *request, const struct ipc *failed, const char *format, ...)
    PRINTF_LIKE(3, 4);
/*
 * As request_fail, but a minion that has asked for the reason (uplink_ask) is told it. Salt's would take any
 * sealed answer for the result.
 */
void request_fail_openly(struct request *request, const char *why);
/* Gives a request for a pillar back, to wait in the router. False if it has waited there already. */
bool request_defer(struct request *request);
/* The sender's fault. It is logged and counted, and a minion is told to sign in again. */
void request_refuse(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);

/* The caller is not known, or is not allowed. `code` is an enum refusal, or 0. */
void request_deny(struct request *request, int code, const char *why);

void request_report_stage(struct request *request, enum request_stage stage);

/* The id for the job that this request makes: the same on each try. */
const char *request_new_jid(const struct request *request);
/* An earlier try may have done some of the work. */
bool request_is_repeat(const struct request *request);

/* "the minion web1 at 192.0.2.1", for the log. */
const char *request_sender(const struct request *request);
/* Tells the publisher where this minion is. `is_brine` is NULL unless it is signing in. */
void request_note_presence(struct request *request, const char *id, const struct value *is_brine);
/* Tells a cluster's other members to expect this minion no longer. */
void request_note_subscription(struct request *request, const char *id, bool is_brine);

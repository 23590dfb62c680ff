/*
 * The state of the `gate` worker, which its files share. The gate serves every caller but the master's
 * operator: users of eauth, tokens and publisher_acl.
 */
#pragma once

#include "auth/acl.h"
#include "supervisor/worker.h"
#include "transport/io/listener.h"
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"
#include "workers/common/bus_losses.h"

struct gate_login;

struct gate {
    struct worker *worker;
    const struct config *config;
    struct listener listener;
    LIST_HEAD(, gate_client) clients;
    size_t other_users; /* how many of the clients are other users */
    LIST_HEAD(, gate_login) logins;
    struct ipc *router;
    struct ipc *publisher;
    struct ipc *cluster; /* NULL outside one */
    const struct token_store *token_store;
    struct event_listener *bus; /* only while there are logins */
    struct task_queue password_checks;
    struct task_queue accounts;
    struct task_queue calls;
    LIST_HEAD(, gate_request) delayed;
    size_t failed_logins;
    size_t refused;
    size_t slow_followers;
    double last_slow_follower;
    struct bus_losses bus_losses;
};

/* A connection. */
struct gate_client {
    LIST_ENTRY(gate_client) link;
    struct gate *gate;
    struct ipc *ipc;
    uid_t uid;
    bool is_trusted;           /* root, or the master's own user */
    struct gate_login *opened; /* which ends with this connection; or NULL */
    struct gate_login *followed;
};

/* One request, which lives in its ipc_request's arena. */
struct gate_request {
    LIST_ENTRY(gate_request) link;
    struct gate *gate;
    struct ipc_request *ipc;
    const struct gate_op *op;
    const struct value *credentials;
    uid_t uid;
    bool is_trusted;
    struct timer delay;
    /* Once it is known who asks: {name}, with `eauth`, `groups` and `account` after a login. */
    const struct value *identity;
    struct caller caller;
    struct gate_login *login; /* of its ticket, or NULL */
};

enum credential {
    BY_USER = 1 << 0,
    BY_PASSWORD = 1 << 1,
    BY_TOKEN = 1 << 2,
    BY_TICKET = 1 << 3,
    BY_WORKER = 1 << 4, /* {caller}, from a worker that has already had the caller identified */
};

struct gate_op {
    const char *name;
    unsigned credentials; /* the enum credentials that it accepts */
    void (*serve)(struct gate_request *gate_request);
};

/* gate.c. The request's connection, or NULL once the client has gone. */
struct gate_client *gate_client_of(const struct gate_request *gate_request);
/* Refuses the request, and logs and counts the refusal. */
void gate_refuse(struct gate_request *gate_request, const struct error *why);
/* The same, since the queue of `waiting`, such as "256 logins are waiting", is full. */
void gate_refuse_as_busy(struct gate_request *gate_request, const char *waiting);

/* identify.c: checks the credentials, and then calls the operation. There is no other way to it. */
void identify_and_serve(struct gate_request *gate_request);
void identify_stop(struct gate *gate);

/* tokens.c */
/* `failure` counts only if `result` is NULL. */
typedef void token_done(void *context, const struct value *result, const struct error *failure);
/* Chooses where tokens are kept: in files, or in the cluster's replicated state. */
void tokens_open(struct gate *gate);
void tokens_find(struct gate_request *gate_request, token_done *done);
/* Whether the token was made for that account, as eauth_renew has found it. */
bool tokens_fit(const struct gate_request *gate_request, const struct value *login, const struct value *now);
void tokens_drop(struct gate_request *gate_request, token_done *done);
void tokens_serve_make(struct gate_request *gate_request);
void tokens_serve_describe(struct gate_request *gate_request);
void tokens_serve_drop(struct gate_request *gate_request);

/* logins.c */
struct gate_login *logins_find(struct gate *gate, struct bytes ticket);
const struct value *gate_login_identity(const struct gate_login *login);
/* True once in a while: a command may stay logged in for long, so its account is checked again. */
bool gate_login_is_due(const struct gate_login *login);
void gate_login_renew(struct gate_login *login, const struct value *identity);
void gate_login_end(struct gate_login *login);
void logins_serve_enter(struct gate_request *gate_request);
void logins_serve_follow(struct gate_request *gate_request);
void logins_serve_request(struct gate_request *gate_request);
void logins_serve_minions(struct gate_request *gate_request);

/* calls.c */
void calls_serve(struct gate_request *gate_request);

/* What the gate's parts share. It is the master's one door for callers other than its operator. */
#pragma once

#include "auth/decide.h"
#include "supervisor/worker.h"
#include "transport/io/lane.h"
#include "transport/io/listener.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"
#include "workers/common/bus_losses.h"

struct visit;

struct gate {
    struct worker *worker;
    const struct config *config;
    struct listener listener;
    LIST_HEAD(, visitor) visitors;
    size_t guests; /* of those, the connections of other users */
    LIST_HEAD(, visit) visits;
    struct ipc *router;
    struct ipc *publisher;
    struct ipc *cluster;        /* NULL outside one */
    struct event_listener *bus; /* only while there are visits */
    struct lane logins;
    struct lane accounts;
    struct lane calls;
    LIST_HEAD(, petition) delayed;
    size_t failed_logins;
    size_t refused;
    size_t slow_followers;
    double last_slow_follower;
    struct bus_losses bus_losses;
};

/* A connection. */
struct visitor {
    LIST_ENTRY(visitor) link;
    struct gate *gate;
    struct ipc *ipc;
    uid_t uid;
    bool is_trusted;      /* root, or the master's own user */
    struct visit *opened; /* which ends with this connection; or NULL */
    struct visit *followed;
};

/* One request. It lives in that request's arena. */
struct petition {
    LIST_ENTRY(petition) link;
    struct gate *gate;
    struct ipc_request *request;
    const struct gate_op *op;
    const struct value *credentials;
    uid_t uid;
    bool is_trusted;
    struct timer delay;
    /* Once it is known who asks: {name}, with `eauth`, `groups` and `account` after a login. */
    const struct value *identity;
    struct caller caller;
    struct visit *visit; /* of its ticket, or NULL */
};

enum credential {
    BY_USER = 1 << 0,
    BY_PASSWORD = 1 << 1,
    BY_TOKEN = 1 << 2,
    BY_TICKET = 1 << 3,
    BY_VOUCHING = 1 << 4, /* {caller}, from a worker that has had it identified */
};

struct gate_op {
    const char *name;
    unsigned credentials; /* those that it takes */
    void (*serve)(struct petition *petition);
};

/* gate.c. NULL once the petitioner has gone. */
struct visitor *gate_visitor_of(const struct petition *petition);
/* Logs and counts it too. */
void gate_refuse(struct petition *petition, const char *why);

/* identify.c: the one way to an operation's function. */
void identify_and_serve(struct petition *petition);
void identify_stop(struct gate *gate);

/* tokens.c */
void tokens_find(struct petition *petition, ipc_done *done);
/* Whether the token was made for that account, as login_renew has found it. */
bool tokens_fit(const struct petition *petition, const struct value *login, const struct value *now);
void tokens_drop(struct petition *petition, ipc_done *done);
void tokens_serve_make(struct petition *petition);
void tokens_serve_describe(struct petition *petition);
void tokens_serve_drop(struct petition *petition);

/* visits.c */
struct visit *visits_find(struct gate *gate, struct bytes ticket);
const struct value *visit_identity(const struct visit *visit);
/* True once in a while: a command may stay for long, and its account is then looked at again. */
bool visit_is_due(const struct visit *visit);
void visit_renew(struct visit *visit, const struct value *identity);
void visit_end(struct visit *visit);
void visits_serve_enter(struct petition *petition);
void visits_serve_follow(struct petition *petition);
void visits_serve_request(struct petition *petition);
void visits_serve_minions(struct petition *petition);

/* calls.c */
void calls_serve(struct petition *petition);

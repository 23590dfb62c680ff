/* The gate's socket, which other users may reach, and the table of what can be asked there. */
#include "workers/gate/gate.h"

#include <errno.h>
#include <stdlib.h>

#include "auth/eauth/eauth.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "transport/io/socket.h"
#include "workers/workers.h"

enum {
    MOST_GUESTS = 512,
    LARGEST_FROM_GUEST = 4 << 20,
    LOGINS_AT_ONCE = 16,
    CALLS_AT_ONCE = 32,
};

void gate_refuse(struct petition *petition, const char *why)
{
    log_warning("Refused a caller: %s", why);
    petition->gate->refused++;
    ipc_refuse(petition->request, "%s", why);
}

struct visitor *gate_visitor_of(const struct petition *petition)
{
    struct visitor *visitor;

    LIST_FOREACH(visitor, &petition->gate->visitors, link) {
        if (visitor->ipc == petition->request->from)
            return visitor;
    }
    return NULL;
}

static void serve_identify(struct petition *petition)
{
    ipc_reply(petition->request, caller_describe(petition->request->arena, &petition->caller));
}

/* Replies with the time at which the token expires. */
static void serve_may_listen(struct petition *petition)
{
    struct deed deed = {DEED_EVENTS, value_text(petition->request->arena, "the events")};
    struct error err;

    if (access_decide(petition->gate->config, &petition->caller, &deed, &err))
        ipc_reply(petition->request, map_get(petition->identity, "expire"));
    else
        gate_refuse(petition, err.text);
}

static void serve_may_fire(struct petition *petition)
{
    struct deed deed = {DEED_HOOK, map_get(petition->request->body, "path")};
    struct error err;

    if (access_decide(petition->gate->config, &petition->caller, &deed, &err))
        ipc_reply(petition->request, value_bool(true));
    else
        gate_refuse(petition, err.text);
}

/* clang-format off */
#define GATE_OPS(OP) \
    OP("identify", BY_PASSWORD | BY_TOKEN, serve_identify) \
    OP("may_listen", BY_TOKEN, serve_may_listen) \
    OP("may_fire", BY_TOKEN, serve_may_fire) \
    OP("make_token", BY_PASSWORD, tokens_serve_make) \
    OP("describe_token", BY_TOKEN, tokens_serve_describe) \
    OP("drop_token", BY_TOKEN, tokens_serve_drop) \
    OP("enter", BY_USER | BY_PASSWORD | BY_TOKEN, visits_serve_enter) \
    OP("follow", BY_TICKET, visits_serve_follow) \
    OP("request", BY_TICKET, visits_serve_request) \
    OP("minions", BY_TICKET, visits_serve_minions) \
    OP("call", BY_TICKET | BY_VOUCHING, calls_serve)
/* clang-format on */

static void serve(void *owner, struct ipc_request *request)
{
#define AS_ROW(name, credentials, function) {name, credentials, function},
    static const struct gate_op rows[] = {GATE_OPS(AS_ROW)};
    const struct visitor *visitor = owner;
    struct petition *petition = arena_alloc(request->arena, sizeof *petition);

    *petition = (struct petition){.gate = visitor->gate,
                                  .request = request,
                                  .op = rows,
                                  .credentials = map_get(request->body, "credentials"),
                                  .uid = visitor->uid,
                                  .is_trusted = visitor->is_trusted};
    while (strcmp(petition->op->name, request->op) != 0)
        petition->op++;
    identify_and_serve(petition);
}

static void visitor_free(void *context)
{
    struct visitor *visitor = context;

    LIST_REMOVE(visitor, link);
    visitor->gate->guests -= !visitor->is_trusted;
    if (visitor->opened)
        visit_end(visitor->opened);
    ipc_free(visitor->ipc);
    free(visitor);
}

static void on_accepted(void *owner, int fd)
{
#define AS_OP(name, ...) {name, serve},
    static const struct ipc_op ops[] = {GATE_OPS(AS_OP){0}};
    static const struct ipc_service service = {ops};
    struct gate *gate = owner;
    bool is_trusted = socket_peer_is_trusted(fd);

    if (!is_trusted && gate->guests == MOST_GUESTS) {
        log_warning("Refused a connection: other users have %d open already", MOST_GUESTS);
        gate->refused++;
        close(fd);
        return;
    }

    struct visitor *visitor = xmalloc(sizeof *visitor);

    *visitor = (struct visitor){.gate = gate, .uid = socket_peer_user(fd), .is_trusted = is_trusted};
    visitor->ipc = ipc_new(gate->worker->loop, fd, &service, visitor);
    ipc_set_terms(visitor->ipc, &(struct ipc_terms){&service, is_trusted ? 0 : LARGEST_FROM_GUEST});
    ipc_when_gone(visitor->ipc, visitor_free, visitor);
    LIST_INSERT_HEAD(&gate->visitors, visitor, link);
    gate->guests += !is_trusted;
}

static bool let_through(const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 &&
           ((status.st_mode & S_IXOTH) ||
            chmod(folder, (status.st_mode & ALLPERMS) | S_IXGRP | S_IXOTH) == 0);
}

/* Others may then pass through sock_dir, but not list it, and all else there is closed to them. */
static void set_doors(void *context)
{
    const struct gate *gate = context;
    const struct config *config = gate->config;
    bool is_open = config->external_auth->count || config->publisher_acl->count;
    struct arena *arena = arena_new();
    bool is_in_cachedir = strcmp(path_parent(arena, config->sock_dir), config->cachedir) == 0;

    if (chmod(endpoint_path(arena, config, ENDPOINT_GATE), is_open ? 0666 : 0600) == -1 ||
        (is_open && (!let_through(config->sock_dir) || (is_in_cachedir && !let_through(config->cachedir)))))
        log_error("Cannot set who may reach the gate in %s: %s", config->sock_dir, strerror(errno));
    logins_warn_of_unknown(config);
    arena_free(arena);
}

static void stop(struct gate *gate)
{
    struct visitor *visitor;
    struct visitor *next;

    listener_stop(&gate->listener);
    lane_close(&gate->logins, "the master is stopping");
    lane_close(&gate->accounts, "the master is stopping");
    lane_close(&gate->calls, "the master is stopping");
    ipc_free(gate->router);
    ipc_free(gate->publisher);
    ipc_free(gate->cluster);
    identify_stop(gate);
    LIST_FOREACH_SAFE(visitor, &gate->visitors, link, next)
        visitor_free(visitor);
}

bool gate_main(struct worker *self, struct error *err)
{
    static const struct listener_events events = {on_accepted};
    const struct config *config = self->config;
    struct gate gate = {self, config};

    gate.router = ipc_dial(self->loop, config, ENDPOINT_ROUTER, NULL, NULL);
    gate.publisher = ipc_dial(self->loop, config, endpoint_for_all(config, ENDPOINT_PUBLISHER), NULL, NULL);
    gate.cluster = config->cluster_id ? ipc_dial(self->loop, config, ENDPOINT_CLUSTER, NULL, NULL) : NULL;
    lane_init(&gate.logins, self->loop, LOGINS_AT_ONCE);
    lane_init(&gate.accounts, self->loop, LOGINS_AT_ONCE);
    lane_init(&gate.calls, self->loop, CALLS_AT_ONCE);
    listener_start(&gate.listener, self->loop, worker_socket(self, ENDPOINT_GATE), &events, &gate);
    worker_report_total(self, "failed_logins", &gate.failed_logins);
    worker_report_total(self, "refused", &gate.refused);
    worker_report_total(self, "slow_followers_dropped", &gate.slow_followers);
    bus_losses_report(&gate.bus_losses, self);
    worker_report(self, "calls_running", &gate.calls.running_count);
    worker_report(self, "calls_waiting", &gate.calls.waiting_count);
    worker_on_reload(self, set_doors, &gate);
    set_doors(&gate);

    bool ok = worker_run(self, err);

    stop(&gate);
    return ok;
}

/* The `gate` worker: its socket, which other users may reach, and the table of its operations. */
#include "workers/gate/gate.h"

#include <errno.h>
#include <stdlib.h>

#include "auth/eauth/eauth.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "transport/io/socket.h"
#include "transport/rpc/cluster.h"
#include "transport/rpc/gate.h"
#include "transport/rpc/publisher.h"
#include "workers/workers.h"

enum {
    MOST_OTHER_USERS = 512,
    LARGEST_FROM_OTHER_USER = 4 << 20,
    LOGINS_AT_ONCE = 16,
    CALLS_AT_ONCE = 32,
};

void gate_refuse(struct gate_request *gate_request, const struct error *why)
{
    log_warning("Refused a caller: %s", why->text);
    gate_request->gate->refused++;
    ipc_refuse_as(gate_request->ipc, why->code, why->text);
}

void gate_refuse_as_busy(struct gate_request *gate_request, const char *waiting)
{
    struct error err;

    refusal_format(&err, REFUSAL_UNAVAILABLE, "the master is busy: %s", waiting);
    gate_refuse(gate_request, &err);
}

struct gate_client *gate_client_of(const struct gate_request *gate_request)
{
    struct gate_client *client;

    LIST_FOREACH(client, &gate_request->gate->clients, link) {
        if (client->ipc == gate_request->ipc->from)
            return client;
    }
    return NULL;
}

static void serve_identify(struct gate_request *gate_request)
{
    ipc_reply(gate_request->ipc, caller_describe(gate_request->ipc->arena, &gate_request->caller));
}

/* Replies with the time at which the token expires. */
static void serve_may_listen(struct gate_request *gate_request)
{
    struct acl_request asked = {ACL_EVENTS, value_text(gate_request->ipc->arena, "the events")};
    struct error err;

    if (acl_decide(gate_request->gate->config, &gate_request->caller, &asked, &err))
        ipc_reply(gate_request->ipc, map_get(gate_request->identity, "expire"));
    else
        gate_refuse(gate_request, &err);
}

static void serve_may_fire(struct gate_request *gate_request)
{
    struct gate_may_fire hook;

    if (!gate_may_fire_receive(gate_request->ipc, &hook))
        return;

    struct acl_request asked = {ACL_HOOK, value_text(gate_request->ipc->arena, hook.path)};
    struct error err;

    if (acl_decide(gate_request->gate->config, &gate_request->caller, &asked, &err))
        ipc_reply(gate_request->ipc, value_bool(true));
    else
        gate_refuse(gate_request, &err);
}

/* clang-format off */
#define GATE_OPS(OP) \
    OP("identify", BY_PASSWORD | BY_TOKEN, serve_identify) \
    OP("may_listen", BY_TOKEN, serve_may_listen) \
    OP("may_fire", BY_TOKEN, serve_may_fire) \
    OP("make_token", BY_PASSWORD, tokens_serve_make) \
    OP("describe_token", BY_TOKEN, tokens_serve_describe) \
    OP("drop_token", BY_TOKEN, tokens_serve_drop) \
    OP("enter", BY_USER | BY_PASSWORD | BY_TOKEN, logins_serve_enter) \
    OP("follow", BY_TICKET, logins_serve_follow) \
    OP("request", BY_TICKET, logins_serve_request) \
    OP("minions", BY_TICKET, logins_serve_minions) \
    OP("call", BY_TICKET | BY_WORKER, calls_serve)
/* clang-format on */

static void serve(void *owner, struct ipc_request *request)
{
#define AS_ROW(name, credentials, function) {name, credentials, function},
    static const struct gate_op rows[] = {GATE_OPS(AS_ROW)};
    const struct gate_client *client = owner;
    struct gate_request *gate_request = arena_alloc(request->arena, sizeof *gate_request);
    struct gate_credentials given;

    if (!gate_credentials_receive(request, &given))
        return;
    *gate_request = (struct gate_request){.gate = client->gate,
                                          .ipc = request,
                                          .op = rows,
                                          .credentials = given.credentials,
                                          .uid = client->uid,
                                          .is_trusted = client->is_trusted};
    while (strcmp(gate_request->op->name, request->op) != 0)
        gate_request->op++;
    identify_and_serve(gate_request);
}

static void gate_client_free(void *context)
{
    struct gate_client *client = context;

    LIST_REMOVE(client, link);
    client->gate->other_users -= !client->is_trusted;
    if (client->opened)
        gate_login_end(client->opened);
    ipc_free(client->ipc);
    free(client);
}

static void on_accepted(void *owner, int fd)
{
#define AS_OP(name, ...) {name, serve},
    static const struct ipc_op ops[] = {GATE_OPS(AS_OP){0}};
    static const struct ipc_service service = {ops};
    struct gate *gate = owner;
    bool is_trusted = socket_peer_is_trusted(fd);

    if (!is_trusted && gate->other_users == MOST_OTHER_USERS) {
        log_warning("Refused a connection: other users have %d open already", MOST_OTHER_USERS);
        gate->refused++;
        close(fd);
        return;
    }

    struct gate_client *client = xmalloc(sizeof *client);

    *client = (struct gate_client){.gate = gate, .uid = socket_peer_user(fd), .is_trusted = is_trusted};
    client->ipc = ipc_new(gate->worker->loop, fd, &service, client);
    ipc_configure(client->ipc, &(struct ipc_settings){&service, is_trusted ? 0 : LARGEST_FROM_OTHER_USER});
    ipc_when_gone(client->ipc, gate_client_free, client);
    LIST_INSERT_HEAD(&gate->clients, client, link);
    gate->other_users += !is_trusted;
}

static bool allow_traversal(const char *dir)
{
    struct stat status;

    return stat(dir, &status) == 0 &&
           ((status.st_mode & S_IXOTH) || chmod(dir, (status.st_mode & ALLPERMS) | S_IXGRP | S_IXOTH) == 0);
}

/* Others may then pass through sock_dir, but not list it, and all else there is closed to them. */
static void set_socket_modes(void *context)
{
    const struct gate *gate = context;
    const struct config *config = gate->config;
    bool is_open = config->external_auth->count || config->publisher_acl->count;
    struct arena *arena = arena_new();
    bool is_in_cachedir = strcmp(path_parent(arena, config->sock_dir), config->cachedir) == 0;

    if (chmod(endpoint_path(arena, config, ENDPOINT_GATE), is_open ? 0666 : 0600) == -1 ||
        (is_open &&
         (!allow_traversal(config->sock_dir) || (is_in_cachedir && !allow_traversal(config->cachedir)))))
        log_error("Cannot set who may reach the gate in %s: %s", config->sock_dir, strerror(errno));
    eauth_warn_of_unknown(config);
    arena_free(arena);
}

static void stop(struct gate *gate)
{
    struct gate_client *client;
    struct gate_client *next;

    listener_stop(&gate->listener);
    task_queue_close(&gate->password_checks, "the master is stopping");
    task_queue_close(&gate->accounts, "the master is stopping");
    task_queue_close(&gate->calls, "the master is stopping");
    ipc_free(gate->router);
    ipc_free(gate->publisher);
    ipc_free(gate->cluster);
    identify_stop(gate);
    LIST_FOREACH_SAFE(client, &gate->clients, link, next)
        gate_client_free(client);
}

bool gate_main(struct worker *self, struct error *err)
{
    static const struct listener_events events = {on_accepted};
    const struct config *config = self->config;
    struct gate gate = {self, config};

    gate.router = ipc_dial(self->loop, config, ENDPOINT_ROUTER, NULL, NULL);
    gate.publisher = publisher_dial(self->loop, config);
    gate.cluster = cluster_dial(self->loop, config);
    tokens_open(&gate);
    task_queue_init(&gate.password_checks, self->loop, LOGINS_AT_ONCE);
    task_queue_init(&gate.accounts, self->loop, LOGINS_AT_ONCE);
    task_queue_init(&gate.calls, self->loop, CALLS_AT_ONCE);
    listener_start(&gate.listener, self->loop, worker_socket(self, ENDPOINT_GATE), &events, &gate);
    worker_report_total(self, "failed_logins", &gate.failed_logins);
    worker_report_total(self, "refused", &gate.refused);
    worker_report_total(self, "slow_followers_dropped", &gate.slow_followers);
    bus_losses_report(&gate.bus_losses, self);
    worker_report(self, "calls_running", &gate.calls.running_count);
    worker_report(self, "calls_waiting", &gate.calls.waiting_count);
    worker_on_reload(self, set_socket_modes, &gate);
    set_socket_modes(&gate);

    bool ok = worker_run(self, err);

    stop(&gate);
    return ok;
}

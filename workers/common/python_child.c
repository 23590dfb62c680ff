#include "workers/common/python_child.h"

#include <stdlib.h>

#include "modules/modules.h"
#include "modules/python/launch.h"
#include "modules/python/services.h"
#include "transport/io/child.h"
#include "transport/io/reaper.h"
#include "transport/io/task_queue.h"

enum {
    CALLS_AT_ONCE = 32,
};

struct python_child {
    struct arena *arena;
    const struct config *config;
    const struct grains_pillar_copy *copy;
    void (*ended)(void *owner, const char *how); /* NULL once it has been called */
    void *owner;

    pid_t pid; /* 0 once it has been reaped */
    struct ipc_service service;
    struct ipc *ipc;
    struct task_queue calls;
    struct reaper *reaper; /* from when it hangs up until it has been reaped */
};

/* It lives in its request's arena. */
struct slow_call {
    const struct python_child *child;
    struct ipc_request *request;
};

struct ipc *python_child_ipc(const struct python_child *child)
{
    return child->ipc;
}

static void report_end(struct python_child *child, const char *how)
{
    void (*ended)(void *owner, const char *how) = child->ended;

    child->ended = NULL;
    if (ended)
        ended(child->owner, how);
}

static void serve_ended(void *owner, struct ipc_request *request)
{
    struct error how;

    error_format(&how, "%s", value_content(map_get(request->body, "how")).data);
    ipc_reply(request, NULL);
    report_end(owner, how.text);
}

static void on_reaped(void *context, int wait_status)
{
    struct python_child *child = context;
    struct error how;

    error_format(&how, "its Python %s", child_describe_end(wait_status));
    child->reaper = NULL;
    child->pid = 0;
    report_end(child, how.text);
}

static void on_closed(void *owner, struct ipc *closed UNUSED)
{
    struct python_child *child = owner;

    if (!child->pid || child->reaper)
        return;
    child_kill(child->pid);
    child->reaper = reaper_start(child->calls.loop, child->pid, on_reaped, child);
}

static struct value *serve_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct slow_call *call = context;
    const struct value *body = call->request->body;
    struct host *host = grains_pillar_copy_host(call->child->copy, arena, map_cstring(body, "name"), err);

    return host ? python_service_named(call->request->op)->serve(host, arena, body, err) : NULL;
}

static void on_served(void *context, const struct value *result, const char *failure)
{
    const struct slow_call *call = context;

    ipc_relay(call->request, result, failure);
}

static void serve(void *owner, struct ipc_request *request)
{
    struct python_child *child = owner;
    const struct python_service_row *service = python_service_named(request->op);

    if (service->may_block) {
        struct slow_call *call = arena_alloc(request->arena, sizeof *call);

        *call = (struct slow_call){child, request};
        task_queue_add(&child->calls, TASK_UNLIMITED, serve_in_child, on_served, call);
        return;
    }

    struct host host = host_init(
        (struct host_spec){.arena = request->arena, .config = child->config, .functions = &exec_registry});
    struct error err;

    ipc_relay(request, service->serve(&host, request->arena, request->body, &err), err.text);
}

static const struct ipc_op *list_ops(struct arena *arena)
{
    size_t count = 0;

    while (python_services[count].name)
        count++;

    struct ipc_op *ops = arena_array(arena, count + 2, sizeof *ops);

    for (size_t i = 0; i < count; i++)
        ops[i] = (struct ipc_op){python_services[i].name, serve};
    ops[count] = (struct ipc_op){"ended", serve_ended};
    return ops;
}

void python_child_update(struct python_child *child)
{
    struct arena *arena = arena_new();

    ipc_tell(child->ipc, "configure", python_configuration(arena, child->config));
    ipc_tell(child->ipc, "grains", python_values(arena, grains_pillar_copy_grains(child->copy)));
    ipc_tell(child->ipc, "pillar", python_values(arena, grains_pillar_copy_pillar(child->copy)));
    arena_free(arena);
}

struct python_child *python_child_new(struct worker *worker, const struct grains_pillar_copy *copy,
                                      void (*ended)(void *owner, const char *how), void *owner,
                                      struct error *err)
{
    pid_t pid;
    int fd = python_launch(worker->config, &pid, err);

    if (fd == -1)
        return NULL;

    struct arena *arena = arena_new();
    struct python_child *child = arena_alloc(arena, sizeof *child);

    *child =
        (struct python_child){arena, worker->config, copy, ended, owner, pid, {list_ops(arena), on_closed}};
    child->ipc = ipc_new(worker->loop, fd, &child->service, child);
    task_queue_init(&child->calls, worker->loop, CALLS_AT_ONCE);
    python_child_update(child);
    return child;
}

void python_child_free(struct python_child *child)
{
    if (!child)
        return;
    child->ended = NULL;
    task_queue_close(&child->calls, "its worker is stopping");
    ipc_flush(child->ipc);
    if (child->reaper)
        reaper_detach(child->reaper);
    else if (child->pid)
        python_terminate(child->calls.loop, child->pid);
    ipc_free(child->ipc);
    arena_free(child->arena);
}

#include "workers/common/resident.h"

#include <stdlib.h>

#include "modules/modules.h"
#include "modules/python/launch.h"
#include "modules/python/services.h"
#include "transport/io/child.h"
#include "transport/io/lane.h"
#include "transport/io/reaper.h"

enum {
    CALLS_AT_ONCE = 32,
};

struct resident {
    struct arena *arena;
    const struct config *config;
    const struct viewpoint *viewpoint;
    void (*ended)(void *owner, const char *how); /* NULL once it has been called */
    void *owner;

    pid_t pid; /* 0 once it has been reaped */
    struct ipc_service service;
    struct ipc *ipc;
    struct lane calls;
    struct reaper *reaper; /* from when it hangs up until it has been reaped */
};

/* It lives in its request's arena. */
struct slow_call {
    const struct resident *resident;
    struct ipc_request *request;
};

struct ipc *resident_ipc(const struct resident *resident)
{
    return resident->ipc;
}

static void report_end(struct resident *resident, const char *how)
{
    void (*ended)(void *owner, const char *how) = resident->ended;

    resident->ended = NULL;
    if (ended)
        ended(resident->owner, how);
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
    struct resident *resident = context;
    struct error how;

    error_format(&how, "its Python %s", child_describe_end(wait_status));
    resident->reaper = NULL;
    resident->pid = 0;
    report_end(resident, how.text);
}

static void on_closed(void *owner, struct ipc *closed UNUSED)
{
    struct resident *resident = owner;

    if (!resident->pid || resident->reaper)
        return;
    child_kill(resident->pid);
    resident->reaper = reaper_start(resident->calls.loop, resident->pid, on_reaped, resident);
}

static struct value *serve_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct slow_call *call = context;
    const struct value *body = call->request->body;
    struct host *host = viewpoint_host(call->resident->viewpoint, arena, map_cstring(body, "name"), err);

    return host ? python_service_named(call->request->op)->serve(host, arena, body, err) : NULL;
}

static void on_served(void *context, const struct value *result, const char *failure)
{
    const struct slow_call *call = context;

    ipc_relay(call->request, result, failure);
}

static void serve(void *owner, struct ipc_request *request)
{
    struct resident *resident = owner;
    const struct service_row *service = python_service_named(request->op);

    if (service->may_block) {
        struct slow_call *call = arena_alloc(request->arena, sizeof *call);

        *call = (struct slow_call){resident, request};
        lane_add(&resident->calls, TASK_UNLIMITED, serve_in_child, on_served, call);
        return;
    }

    struct host host = {request->arena, resident->config, &exec_registry};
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

void resident_update(struct resident *resident)
{
    struct arena *arena = arena_new();

    ipc_tell(resident->ipc, "configure", python_configuration(arena, resident->config));
    ipc_tell(resident->ipc, "grains", python_values(arena, viewpoint_grains(resident->viewpoint)));
    ipc_tell(resident->ipc, "pillar", python_values(arena, viewpoint_pillar(resident->viewpoint)));
    arena_free(arena);
}

struct resident *resident_new(struct worker *worker, const struct viewpoint *viewpoint,
                              void (*ended)(void *owner, const char *how), void *owner, struct error *err)
{
    pid_t pid;
    int fd = python_launch(worker->config, &pid, err);

    if (fd == -1)
        return NULL;

    struct arena *arena = arena_new();
    struct resident *resident = arena_alloc(arena, sizeof *resident);

    *resident =
        (struct resident){arena, worker->config, viewpoint, ended, owner, pid, {list_ops(arena), on_closed}};
    resident->ipc = ipc_new(worker->loop, fd, &resident->service, resident);
    lane_init(&resident->calls, worker->loop, CALLS_AT_ONCE);
    resident_update(resident);
    return resident;
}

void resident_free(struct resident *resident)
{
    if (!resident)
        return;
    resident->ended = NULL;
    lane_close(&resident->calls, "its worker is stopping");
    ipc_flush(resident->ipc);
    if (resident->reaper)
        reaper_detach(resident->reaper);
    else if (resident->pid)
        python_terminate(resident->calls.loop, resident->pid);
    ipc_free(resident->ipc);
    arena_free(resident->arena);
}

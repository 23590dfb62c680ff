/*
 * An engine in Python. Its start() may block for ever, so it is another thread that must answer the probes.
 */
#include "transport/io/timer.h"
#include "workers/common/python_child.h"
#include "workers/engine/engine.h"

struct python_engine {
    struct worker *worker;
    struct python_child *python_child;
    struct timer probe;
    bool probe_is_out;
};

static void on_ended(void *owner, const char *how)
{
    struct python_engine *python = owner;

    worker_fail(python->worker, how);
}

static void on_probe_answered(void *context, const struct value *result UNUSED, const char *failure UNUSED)
{
    struct python_engine *python = context;

    python->probe_is_out = false;
}

static void probe(void *owner)
{
    struct python_engine *python = owner;

    if (python->probe_is_out) {
        worker_fail(python->worker, "its Python hung, and was killed");
        return;
    }
    python->probe_is_out = true;
    ipc_call(python_child_ipc(python->python_child), "probe", NULL, on_probe_answered, python);
    timer_after(&python->probe, python->worker->config->worker_hang_timeout / 2);
}

static void *start(struct engine *engine, struct error *err)
{
    struct python_engine *python = arena_alloc(engine->arena, sizeof *python);

    python->worker = engine->worker;
    python->python_child = python_child_new(engine->worker, engine->copy, on_ended, python, err);
    if (!python->python_child)
        return NULL;
    ipc_tell(python_child_ipc(python->python_child), "start_engine", engine->worker->settings);
    timer_init(&python->probe, engine->worker->loop, probe, python);
    timer_after(&python->probe, engine->worker->config->worker_hang_timeout / 2);
    return python;
}

static void stop(void *state)
{
    struct python_engine *python = state;

    timer_stop(&python->probe);
    python_child_free(python->python_child);
}

static void refreshed(void *state)
{
    struct python_engine *python = state;

    python_child_update(python->python_child);
}

const struct engine_kind engine_python = {
    "python", NULL, start, stop, refreshed, .calls_functions = true, .awaits_pillar = true};

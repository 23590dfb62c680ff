/* An engine in Python. Its start() may block for ever, so it is another thread that must answer the probes.
 */
#include "transport/io/timer.h"
#include "workers/common/resident.h"
#include "workers/engine/engine.h"

struct python_engine {
    struct worker *worker;
    struct resident *resident;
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
    ipc_call(resident_ipc(python->resident), "probe", NULL, on_probe_answered, python);
    timer_after(&python->probe, python->worker->config->worker_hang_timeout / 2);
}

static void *start(struct engine *engine, struct error *err)
{
    struct python_engine *python = arena_alloc(engine->arena, sizeof *python);

    python->worker = engine->worker;
    python->resident = resident_new(engine->worker, engine->viewpoint, on_ended, python, err);
    if (!python->resident)
        return NULL;
    ipc_tell(resident_ipc(python->resident), "start_engine", engine->worker->charter);
    timer_init(&python->probe, engine->worker->loop, probe, python);
    timer_after(&python->probe, engine->worker->config->worker_hang_timeout / 2);
    return python;
}

static void stop(void *state)
{
    struct python_engine *python = state;

    timer_stop(&python->probe);
    resident_free(python->resident);
}

static void refreshed(void *state)
{
    struct python_engine *python = state;

    resident_update(python->resident);
}

const struct engine_kind engine_python = {
    "python", NULL, start, stop, refreshed, .calls_functions = true, .awaits_pillar = true};

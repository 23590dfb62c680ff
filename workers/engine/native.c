/* An engine in C: loading it, and what it asks of its daemon. */
#include "workers/engine/native.h"

#include <dlfcn.h>

#include "common/base/log.h"
#include "modules/modules.h"

enum {
    CALLS_AT_ONCE = 32,
};

struct native_call {
    struct arena *arena;
    struct brine_engine *native;
    const struct registry *registry;
    const char *function;
    const struct value *args;
    const struct value *kwargs;
    brine_on_result *done;
    void *context;
};

const struct brine_value *brine_settings(struct brine_engine *engine)
{
    return native_public(engine->engine->settings);
}

const struct brine_value *brine_options(struct brine_engine *engine)
{
    return native_public(engine->engine->worker->config->values);
}

void brine_log(enum brine_level level, const char *format, ...)
{
    static const enum log_level levels[] = {[BRINE_DEBUG] = LEVEL_DEBUG,
                                            [BRINE_INFO] = LEVEL_INFO,
                                            [BRINE_WARNING] = LEVEL_WARNING,
                                            [BRINE_ERROR] = LEVEL_ERROR};
    struct arena *arena = arena_new();
    va_list arguments;

    va_start(arguments, format);
    log_write((size_t)level < COUNT_OF(levels) ? levels[level] : LEVEL_ERROR, "%s",
              arena_vprintf(arena, format, arguments));
    va_end(arguments);
    arena_free(arena);
}

void brine_fail(struct brine_engine *engine, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    worker_fail(engine->engine->worker, arena_vprintf(engine->scratch, format, arguments));
    va_end(arguments);
}

static bool not_fired(const char *tag, const struct error *err)
{
    log_error("The event %s is not fired: %s", tag, err->text);
    return false;
}

bool brine_fire(struct brine_engine *engine, const char *tag, const struct brine_value *data)
{
    struct error err;

    return engine_fire(engine->engine, tag, native_private(data), &err) || not_fired(tag, &err);
}

bool brine_send(struct brine_engine *engine, const char *tag, const struct brine_value *data)
{
    struct error err;

    return engine_send(engine->engine, tag, native_private(data), &err) || not_fired(tag, &err);
}

static bool check_call(const struct native_call *call, struct error *err)
{
    if (call->registry == &runner_registry && call->native->engine->worker->config->role != ROLE_MASTER)
        return error_set(err, "only a master has runners");
    if ((call->args && call->args->type != VALUE_LIST) || (call->kwargs && call->kwargs->type != VALUE_MAP))
        return error_set(err, "args must be a list, and kwargs a map");
    return true;
}

static struct value *call_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct native_call *call = context;
    struct host *host = check_call(call, err)
                            ? grains_pillar_copy_host(call->native->engine->copy, arena, call->function, err)
                            : NULL;

    return host ? registry_call(call->registry, host, arena, call->function, call->args, call->kwargs, err)
                : NULL;
}

static void on_called(void *context, const struct value *result, const char *failure)
{
    const struct native_call *call = context;

    if (call->done && !call->native->stopping) {
        call->done(call->context, native_public(result), result ? NULL : failure);
        native_tidy(call->native);
    } else if (!result) {
        log_error("The call of %s failed: %s", call->function, failure);
    }
    arena_free(call->arena);
}

static void start_call(struct native_call wanted)
{
    struct arena *arena = arena_new();
    struct native_call *call = arena_alloc(arena, sizeof *call);

    *call = wanted;
    call->arena = arena;
    call->function = arena_copy(arena, bytes_of(wanted.function));
    call->args = wanted.args ? value_copy(arena, wanted.args) : NULL;
    call->kwargs = wanted.kwargs ? value_copy(arena, wanted.kwargs) : NULL;
    task_queue_add(&wanted.native->calls, TASK_UNLIMITED, call_in_child, on_called, call);
}

void brine_call(struct brine_engine *engine, const char *function, const struct brine_value *args,
                const struct brine_value *kwargs, brine_on_result *done, void *context)
{
    start_call((struct native_call){NULL, engine, &exec_registry, function, native_private(args),
                                    native_private(kwargs), done, context});
}

void brine_call_runner(struct brine_engine *engine, const char *function, const struct brine_value *args,
                       const struct brine_value *kwargs, brine_on_result *done, void *context)
{
    start_call((struct native_call){NULL, engine, &runner_registry, function, native_private(args),
                                    native_private(kwargs), done, context});
}

/* Lazily, so that a library for another version is refused as that, and not for a function that it misses. */
static const struct brine_engine_entry *load(const char *path, struct error *err)
{
    void *library = dlopen(path, RTLD_LAZY);
    const struct brine_engine_entry *entry = library ? dlsym(library, "brine_engine_entry") : NULL;

    if (!library)
        error_format(err, "%s", dlerror());
    else if (!entry)
        error_format(err, "%s is no engine: it lacks BRINE_ENGINE", path);
    else if (entry->version != BRINE_ENGINE_VERSION)
        error_format(err, "%s was built for version %u of brine/engine.h, and this Brine has version %d",
                     path, entry->version, BRINE_ENGINE_VERSION);
    else
        return entry;
    return NULL;
}

static void *start(struct engine *engine, struct error *err)
{
    struct brine_engine *native = arena_alloc(engine->arena, sizeof *native);

    native->entry = load(engine->path, err);
    if (!native->entry)
        return NULL;
    native->engine = engine;
    native->scratch = arena_new();
    TAILQ_INIT(&native->watches);
    task_queue_init(&native->calls, engine->worker->loop, CALLS_AT_ONCE);
    native->context = native->entry->start(native);
    native_tidy(native);
    return native;
}

static void stop(void *state)
{
    struct brine_engine *native = state;

    native->stopping = true;
    if (native->entry->stop)
        native->entry->stop(native->context);
    task_queue_close(&native->calls, "the engine is stopping");
    native_cancel_watches(native);
    arena_free(native->scratch);
}

const struct engine_kind engine_native = {"native", NULL, start, stop, .calls_functions = true};

/* The engine `test`: it logs every event at the level debug. */
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "common/value/print.h"
#include "workers/engine/engine.h"

static void on_event(void *owner UNUSED, const char *tag, struct bytes packed)
{
    if (!log_wanted(LEVEL_DEBUG))
        return;

    struct arena *arena = arena_new();
    struct error err;
    const struct value *data = msgpack_unpack(arena, packed, &err);

    log_debug("%s %s", tag, data ? value_repr(arena, data) : err.text);
    arena_free(arena);
}

static void *start(struct engine *engine, struct error *err UNUSED)
{
    engine_listen(engine, on_event, NULL);
    return engine;
}

static void stop(void *state UNUSED)
{
}

const struct engine_kind engine_test = {"test", NO_PARAMS, start, stop};

/* The private state behind include/brine/engine.h, for engines in C. */
#pragma once

#include "include/brine/engine.h"
#include "transport/io/task_queue.h"
#include "workers/engine/engine.h"

struct brine_engine {
    struct engine *engine;
    struct arena *scratch; /* reset after each callback */
    const struct brine_engine_entry *entry;
    void *context;
    TAILQ_HEAD(, brine_watch) watches;
    bool listens;
    struct task_queue calls;
    bool stopping;
};

/* struct brine_value is only a public name for struct value. */
struct brine_value *native_public(const struct value *value);
struct value *native_private(const struct brine_value *value);

/* Frees the values of the callback that has returned, and the watches that it cancelled. */
void native_tidy(struct brine_engine *native);
void native_cancel_watches(struct brine_engine *native);

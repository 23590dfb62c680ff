#include "workers/jobs/grains_loader.h"

#include <bsd/sys/queue.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "modules/grains/grains.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"

enum {
    FALLBACK_AFTER_SECONDS = 3,
    LONGEST_GATHERING = 900, /* each custom grain has a far shorter limit of its own */
};

struct grains_waiter {
    STAILQ_ENTRY(grains_waiter) link;
    grains_loader_done *done;
    void *context;
};

STAILQ_HEAD(waiters, grains_waiter);

struct grains_loader {
    struct worker *worker;
    pid_t pid;
    const struct grains_loader_events *events;
    void *owner;

    struct arena *arena;
    const struct value *gathered; /* NULL until they are ready */
    const struct value *grains;   /* with the file and the option over them */

    struct task *task;
    struct waiters for_this;
    bool wants_another;
    struct waiters for_next;

    bool first_has_ended;
    struct timer fallback_due;
    struct task *fallback;
};

const struct value *grains_loader_grains(const struct grains_loader *loader)
{
    return loader->grains;
}

bool grains_loader_is_ready(const struct grains_loader *loader)
{
    return loader->gathered != NULL;
}

/* `gathered` may be NULL. */
static bool adopt(struct grains_loader *loader, const struct value *gathered, bool *differs,
                  struct error *err)
{
    struct arena *arena = arena_new();
    struct arena *scratch = arena_new();
    const struct value *grains = grains_add_static(
        arena, loader->worker->config, gathered ? value_copy(scratch, gathered) : value_map(scratch), err);

    arena_free(scratch);
    if (!grains) {
        arena_free(arena);
        return false;
    }
    *differs = loader->gathered && !value_equal(grains, loader->grains);
    loader->gathered = gathered ? value_copy(arena, gathered) : NULL;
    loader->grains = grains;
    arena_free(loader->arena);
    loader->arena = arena;
    return true;
}

bool grains_loader_reread(struct grains_loader *loader, struct error *err)
{
    bool differs;

    return adopt(loader, loader->gathered, &differs, err);
}

static void add_waiter(struct waiters *waiters, grains_loader_done *done, void *context)
{
    struct grains_waiter *waiter = xmalloc(sizeof *waiter);

    *waiter = (struct grains_waiter){.done = done, .context = context};
    STAILQ_INSERT_TAIL(waiters, waiter, link);
}

static void release(struct waiters *waiters, bool changed, const char *failure)
{
    struct waiters taken = STAILQ_HEAD_INITIALIZER(taken);
    struct grains_waiter *waiter;
    struct grains_waiter *next;

    STAILQ_CONCAT(&taken, waiters);
    STAILQ_FOREACH_SAFE(waiter, &taken, link, next)
    {
        waiter->done(waiter->context, changed, failure);
        free(waiter);
    }
}

static struct value *gather_with_last_good(void *context, struct arena *arena, struct error *err)
{
    const struct grains_loader *loader = context;

    return grains_gather_with_last_good(arena, loader->worker->config, loader->pid, err);
}

static void on_fallback_gathered(void *context, const struct value *gathered, const char *failure)
{
    struct grains_loader *loader = context;
    struct error err;
    bool differs;

    loader->fallback = NULL;
    if (!gathered || !adopt(loader, gathered, &differs, &err)) {
        log_warning("The grains are slow, and jobs wait for them: %s", gathered ? err.text : failure);
        return;
    }
    log_warning("The grains are slow. Until they come, jobs get the custom grains' last good values");
    loader->events->ready(loader->owner);
}

static void on_fallback_due(void *owner)
{
    struct grains_loader *loader = owner;

    loader->fallback = task_start(loader->worker->loop, LONGEST_GATHERING, gather_with_last_good,
                                  on_fallback_gathered, loader);
}

static void stop_fallback(struct grains_loader *loader)
{
    timer_stop(&loader->fallback_due);
    task_cancel(loader->fallback);
    loader->fallback = NULL;
}

static struct value *gather(void *context, struct arena *arena, struct error *err UNUSED)
{
    const struct grains_loader *loader = context;

    return grains_gather(arena, loader->worker->config, loader->pid);
}

static void on_gathered(void *context, const struct value *gathered, const char *failure)
{
    struct grains_loader *loader = context;
    struct error err;
    bool was_ready = grains_loader_is_ready(loader);
    bool differs = false;

    loader->task = NULL;
    loader->first_has_ended = true;
    stop_fallback(loader);
    if (!gathered)
        error_format(&err, "cannot gather the grains: %s", failure);

    bool ok = gathered && adopt(loader, gathered, &differs, &err);

    if (!grains_loader_is_ready(loader)) {
        worker_fail(loader->worker, err.text);
        return;
    }
    if (!ok)
        log_error("Keeping the old grains: %s", err.text);
    if (differs)
        loader->events->changed(loader->owner);
    release(&loader->for_this, differs, ok ? NULL : err.text);
    if (!was_ready)
        loader->events->ready(loader->owner);
    if (loader->wants_another)
        grains_loader_refresh(loader, NULL, NULL);
}

void grains_loader_refresh(struct grains_loader *loader, grains_loader_done *done, void *context)
{
    if (done)
        add_waiter(&loader->for_next, done, context);
    loader->wants_another = loader->task != NULL;
    if (loader->task)
        return;
    STAILQ_CONCAT(&loader->for_this, &loader->for_next);
    loader->task = task_start(loader->worker->loop, LONGEST_GATHERING, gather, on_gathered, loader);
}

void grains_loader_after_first(struct grains_loader *loader, grains_loader_done *done, void *context)
{
    if (loader->first_has_ended)
        done(context, false, NULL);
    else
        add_waiter(&loader->for_this, done, context);
}

struct grains_loader *grains_loader_new(struct worker *worker, const struct grains_loader_events *events,
                                        void *owner, struct error *err)
{
    struct grains_loader *loader = xmalloc(sizeof *loader);

    *loader = (struct grains_loader){worker, getpid(), events, owner};
    STAILQ_INIT(&loader->for_this);
    STAILQ_INIT(&loader->for_next);
    if (!grains_loader_reread(loader, err)) {
        free(loader);
        return NULL;
    }
    timer_init(&loader->fallback_due, worker->loop, on_fallback_due, loader);
    timer_after(&loader->fallback_due, FALLBACK_AFTER_SECONDS);
    grains_loader_refresh(loader, NULL, NULL);
    return loader;
}

void grains_loader_free(struct grains_loader *loader)
{
    stop_fallback(loader);
    task_cancel(loader->task);
    STAILQ_CONCAT(&loader->for_this, &loader->for_next);
    release(&loader->for_this, false, "the minion is stopping");
    arena_free(loader->arena);
    free(loader);
}

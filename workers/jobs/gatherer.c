#include "workers/jobs/gatherer.h"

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

struct waiter {
    STAILQ_ENTRY(waiter) link;
    gatherer_done *done;
    void *context;
};

STAILQ_HEAD(waiters, waiter);

struct gatherer {
    struct worker *worker;
    pid_t pid;
    const struct gatherer_events *events;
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

const struct value *gatherer_grains(const struct gatherer *gatherer)
{
    return gatherer->grains;
}

bool gatherer_is_ready(const struct gatherer *gatherer)
{
    return gatherer->gathered != NULL;
}

/* `gathered` may be NULL. */
static bool adopt(struct gatherer *gatherer, const struct value *gathered, bool *differs, struct error *err)
{
    struct arena *arena = arena_new();
    struct arena *scratch = arena_new();
    const struct value *grains = grains_add_static(
        arena, gatherer->worker->config, gathered ? value_copy(scratch, gathered) : value_map(scratch), err);

    arena_free(scratch);
    if (!grains) {
        arena_free(arena);
        return false;
    }
    *differs = gatherer->gathered && !value_equal(grains, gatherer->grains);
    gatherer->gathered = gathered ? value_copy(arena, gathered) : NULL;
    gatherer->grains = grains;
    arena_free(gatherer->arena);
    gatherer->arena = arena;
    return true;
}

bool gatherer_reread(struct gatherer *gatherer, struct error *err)
{
    bool differs;

    return adopt(gatherer, gatherer->gathered, &differs, err);
}

static void enlist(struct waiters *waiters, gatherer_done *done, void *context)
{
    struct waiter *waiter = xmalloc(sizeof *waiter);

    *waiter = (struct waiter){.done = done, .context = context};
    STAILQ_INSERT_TAIL(waiters, waiter, link);
}

static void release(struct waiters *waiters, bool changed, const char *failure)
{
    struct waiters taken = STAILQ_HEAD_INITIALIZER(taken);
    struct waiter *waiter;
    struct waiter *next;

    STAILQ_CONCAT(&taken, waiters);
    STAILQ_FOREACH_SAFE(waiter, &taken, link, next)
    {
        waiter->done(waiter->context, changed, failure);
        free(waiter);
    }
}

static struct value *gather_with_last_good(void *context, struct arena *arena, struct error *err)
{
    const struct gatherer *gatherer = context;

    return grains_gather_with_last_good(arena, gatherer->worker->config, gatherer->pid, err);
}

static void on_fallback_gathered(void *context, const struct value *gathered, const char *failure)
{
    struct gatherer *gatherer = context;
    struct error err;
    bool differs;

    gatherer->fallback = NULL;
    if (!gathered || !adopt(gatherer, gathered, &differs, &err)) {
        log_warning("The grains are slow, and jobs wait for them: %s", gathered ? err.text : failure);
        return;
    }
    log_warning("The grains are slow. Until they come, jobs get the custom grains' last good values");
    gatherer->events->ready(gatherer->owner);
}

static void on_fallback_due(void *owner)
{
    struct gatherer *gatherer = owner;

    gatherer->fallback = task_start(gatherer->worker->loop, LONGEST_GATHERING, gather_with_last_good,
                                    on_fallback_gathered, gatherer);
}

static void stop_fallback(struct gatherer *gatherer)
{
    timer_stop(&gatherer->fallback_due);
    task_cancel(gatherer->fallback);
    gatherer->fallback = NULL;
}

static struct value *gather(void *context, struct arena *arena, struct error *err UNUSED)
{
    const struct gatherer *gatherer = context;

    return grains_gather(arena, gatherer->worker->config, gatherer->pid);
}

static void on_gathered(void *context, const struct value *gathered, const char *failure)
{
    struct gatherer *gatherer = context;
    struct error err;
    bool was_ready = gatherer_is_ready(gatherer);
    bool differs = false;

    gatherer->task = NULL;
    gatherer->first_has_ended = true;
    stop_fallback(gatherer);
    if (!gathered)
        error_format(&err, "cannot gather the grains: %s", failure);

    bool ok = gathered && adopt(gatherer, gathered, &differs, &err);

    if (!gatherer_is_ready(gatherer)) {
        worker_fail(gatherer->worker, err.text);
        return;
    }
    if (!ok)
        log_error("Keeping the old grains: %s", err.text);
    if (differs)
        gatherer->events->changed(gatherer->owner);
    release(&gatherer->for_this, differs, ok ? NULL : err.text);
    if (!was_ready)
        gatherer->events->ready(gatherer->owner);
    if (gatherer->wants_another)
        gatherer_refresh(gatherer, NULL, NULL);
}

void gatherer_refresh(struct gatherer *gatherer, gatherer_done *done, void *context)
{
    if (done)
        enlist(&gatherer->for_next, done, context);
    gatherer->wants_another = gatherer->task != NULL;
    if (gatherer->task)
        return;
    STAILQ_CONCAT(&gatherer->for_this, &gatherer->for_next);
    gatherer->task = task_start(gatherer->worker->loop, LONGEST_GATHERING, gather, on_gathered, gatherer);
}

void gatherer_after_first(struct gatherer *gatherer, gatherer_done *done, void *context)
{
    if (gatherer->first_has_ended)
        done(context, false, NULL);
    else
        enlist(&gatherer->for_this, done, context);
}

struct gatherer *gatherer_new(struct worker *worker, const struct gatherer_events *events, void *owner,
                              struct error *err)
{
    struct gatherer *gatherer = xmalloc(sizeof *gatherer);

    *gatherer = (struct gatherer){worker, getpid(), events, owner};
    STAILQ_INIT(&gatherer->for_this);
    STAILQ_INIT(&gatherer->for_next);
    if (!gatherer_reread(gatherer, err)) {
        free(gatherer);
        return NULL;
    }
    timer_init(&gatherer->fallback_due, worker->loop, on_fallback_due, gatherer);
    timer_after(&gatherer->fallback_due, FALLBACK_AFTER_SECONDS);
    gatherer_refresh(gatherer, NULL, NULL);
    return gatherer;
}

void gatherer_free(struct gatherer *gatherer)
{
    stop_fallback(gatherer);
    task_cancel(gatherer->task);
    STAILQ_CONCAT(&gatherer->for_this, &gatherer->for_next);
    release(&gatherer->for_this, false, "the minion is stopping");
    arena_free(gatherer->arena);
    free(gatherer);
}

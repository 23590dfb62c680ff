#include "workers/jobs/grains_pillar.h"

#include <bsd/stdlib.h>
#include <math.h>

#include "common/base/log.h"
#include "common/value/print.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "pillar/pillar.h"
#include "store/last_good.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "transport/rpc/link.h"

#define LAST_GOOD "pillar"
/* The only pillar keys that are kept on disk, since they control the minion itself. */
#define KEPT_KEYS "minion_blackout", "minion_blackout_whitelist", "schedule", "beacons", "mine_functions"

enum {
    FIRST_PAUSE = 2,
    LONGEST_PAUSE = 60,
    LONGEST_PAUSE_AFTER_ERRORS = 600, /* the master has compiled it, perhaps for a whole fleet */
};

struct pillar_waiter {
    TAILQ_ENTRY(pillar_waiter) link;
    grains_pillar_ready *ready;
    void *context;
};

TAILQ_HEAD(waiters, pillar_waiter);

/* One master's pillar, or with no name the local one. */
struct master_pillar {
    TAILQ_ENTRY(master_pillar) link;
    struct grains_pillar *data;
    char *master;
    struct arena *arena;
    const struct value *pillar; /* the last good one, or until there is one the latest; or NULL */

    bool fetching;
    bool is_retry; /* that no one asked for */
    struct task *task;
    struct waiters for_this_fetch;
    bool wants_another; /* asked for while one was under way, which may have read older files */
    struct waiters for_next_fetch;

    char *failure; /* of the last fetch, or NULL */
    double pause;
    struct timer retry;
};

struct grains_pillar {
    struct ev_loop *loop;
    const struct config *config;
    struct ipc *link;
    const struct grains_loader *loader;
    const struct grains_pillar_events *events;
    void *owner;

    TAILQ_HEAD(, master_pillar) views; /* the latest to be fetched comes first */
    size_t failures;
    bool stopping;
};

static bool names_no_view(const struct grains_pillar *data, const char *master)
{
    return !master && !minion_is_masterless(data->config);
}

static struct master_pillar *find_view(const struct grains_pillar *data, const char *master)
{
    struct master_pillar *view;

    if (names_no_view(data, master))
        return TAILQ_FIRST(&data->views);
    TAILQ_FOREACH(view, &data->views, link) {
        if (master && view->master ? strcmp(view->master, master) == 0 : view->master == master)
            break;
    }
    return view;
}

bool grains_pillar_has_pillar(const struct grains_pillar *data, const char *master)
{
    const struct master_pillar *view = find_view(data, master);

    return view && view->pillar;
}

bool grains_pillar_has_failed(const struct grains_pillar *data)
{
    return data->failures && !grains_pillar_has_pillar(data, NULL);
}

const char *grains_pillar_latest_master(const struct grains_pillar *data)
{
    const struct master_pillar *latest = TAILQ_FIRST(&data->views);

    return latest && latest->pillar ? latest->master : NULL;
}

static struct value *failed_pillar(const struct grains_pillar *data, struct arena *arena, const char *why)
{
    struct value *pillar = last_good_read(arena, data->config, LAST_GOOD);
    struct value *errors = value_list(arena);

    list_append(errors, value_printf(arena, "The pillar could not be fetched: %s", why));
    map_set(pillar, "_errors", errors);
    return pillar;
}

const struct value *grains_pillar_pillar(const struct grains_pillar *data, struct arena *arena,
                                         const char *master)
{
    const struct master_pillar *view = find_view(data, master);

    if (view && view->pillar)
        return view->pillar;
    if (view && view->failure)
        return failed_pillar(data, arena, view->failure);
    return failed_pillar(data, arena, view ? "it has not come yet" : "no master has been reached");
}

/* `errors` are those of the fetch, or NULL. */
static void release_waiters(struct waiters *waiters, const struct value *pillar, const struct value *errors)
{
    struct waiters taken = TAILQ_HEAD_INITIALIZER(taken);
    struct arena *arena = arena_new();
    struct value *with_errors = value_map(arena);
    struct pillar_waiter *waiter;
    struct pillar_waiter *next;

    if (errors) {
        map_update(with_errors, pillar);
        map_set(with_errors, "_errors", errors);
    }
    TAILQ_CONCAT(&taken, waiters, link);
    TAILQ_FOREACH_SAFE(waiter, &taken, link, next) {
        waiter->ready(waiter->context, errors ? with_errors : pillar);
        free(waiter);
    }
    arena_free(arena);
}

static void fetch(struct master_pillar *view);

static bool has_errors(const struct value *pillar)
{
    return value_truthy(map_get(pillar, "_errors"));
}

/*
 * Returns whether the failure differs from the last. The pause varies, so that minions do not come together.
 */
static bool retry_later(struct master_pillar *view, const char *failure, double longest_pause)
{
    bool is_new_failure = !view->failure || strcmp(view->failure, failure) != 0;

    view->data->failures++;
    free(view->failure);
    view->failure = xstrdup(failure);
    view->pause = fmin(fmax(view->pause * 2, FIRST_PAUSE), longest_pause);
    timer_after(&view->retry, view->pause / 2 * (1 + (double)arc4random() / UINT32_MAX));
    return is_new_failure;
}

/* `pillar` may be NULL, to keep the present pillar. */
static void adopt(struct master_pillar *view, const struct value *pillar)
{
    struct grains_pillar *data = view->data;

    if (pillar) {
        arena_reset(view->arena);
        view->pillar = value_copy(view->arena, pillar);
    }
    TAILQ_REMOVE(&data->views, view, link);
    TAILQ_INSERT_HEAD(&data->views, view, link);
    data->events->changed(data->owner, view->pillar);
}

static void take_good(struct master_pillar *view, struct arena *arena, const struct value *fetched)
{
    if (view->failure)
        log_info("The pillar has been fetched after all");
    free(view->failure);
    view->failure = NULL;
    view->pause = 0;
    last_good_keep(view->data->config, LAST_GOOD, MAP_PICK(arena, fetched, KEPT_KEYS));
    adopt(view, fetched);
}

static void take_faulty(struct master_pillar *view, struct arena *arena, const struct value *fetched)
{
    const struct value *masters_copy = map_get(fetched, PILLAR_LAST_GOOD);
    const char *errors = value_str(arena, map_get(fetched, "_errors"));
    bool has_good = view->pillar && !has_errors(view->pillar);

    if (retry_later(view, errors, LONGEST_PAUSE_AFTER_ERRORS) || !view->is_retry)
        log_error("The pillar has errors%s: %s",
                  has_good || masters_copy ? ", so the last good one stays" : "", errors);
    else if (has_good)
        return;
    if (has_good || value_is(masters_copy, VALUE_MAP)) {
        adopt(view, has_good ? NULL : masters_copy);
        return;
    }

    struct value *patched = value_copy(arena, fetched);

    map_update(patched, last_good_read(arena, view->data->config, LAST_GOOD));
    if (!view->is_retry || !view->pillar || !value_equal(patched, view->pillar))
        adopt(view, patched);
}

/* After a failure, jobs still run, or the minion could not even be asked what is wrong. */
static void on_fetched(void *context, const struct value *pillar, const char *failure)
{
    struct master_pillar *view = context;
    struct grains_pillar *data = view->data;

    if (data->stopping)
        return;

    struct arena *scratch = arena_new();

    if (pillar && pillar->type != VALUE_MAP) {
        failure = arena_printf(scratch, "the master sent a %s, not a dictionary", value_type_name(pillar));
        pillar = NULL;
    }
    view->task = NULL;
    if (pillar)
        (has_errors(pillar) ? take_faulty : take_good)(view, scratch, pillar);
    else if (retry_later(view, failure, LONGEST_PAUSE))
        log_error("Cannot fetch the pillar, and will keep trying: %s", failure);

    const struct value *outcome = pillar ? pillar : failed_pillar(data, scratch, failure);

    release_waiters(&view->for_this_fetch, view->pillar ? view->pillar : outcome,
                    map_get(outcome, "_errors"));
    data->events->fetched(data->owner, view->master);
    arena_free(scratch);
    view->fetching = false;
    if (view->wants_another)
        fetch(view);
}

static struct value *compile_locally(void *context, struct arena *arena, struct error *err)
{
    const struct grains_pillar *data = ((const struct master_pillar *)context)->data;
    struct host host =
        host_init((struct host_spec){.arena = arena,
                                     .config = data->config,
                                     .functions = &exec_registry,
                                     .grains = value_copy(arena, grains_loader_grains(data->loader))});

    return minion_fetch_pillar(&host, arena, err);
}

static void fetch(struct master_pillar *view)
{
    struct grains_pillar *data = view->data;
    const struct config *config = data->config;

    view->wants_another = view->fetching;
    if (view->fetching || !grains_loader_is_ready(data->loader))
        return;
    view->fetching = true;
    view->is_retry = false;
    timer_stop(&view->retry);
    TAILQ_CONCAT(&view->for_this_fetch, &view->for_next_fetch, link);
    if (!view->master || strcmp(config->file_client, "local") == 0) {
        view->task =
            task_start(data->loop, config->request_channel_timeout, compile_locally, on_fetched, view);
        return;
    }

    struct arena *arena = arena_new();
    struct link_request request = {
        .load = minion_pillar_request(arena, config, grains_loader_grains(data->loader)),
        .master = view->master};

    link_request_send(data->link, &request, on_fetched, view);
    arena_free(arena);
}

static void on_retry_due(void *owner)
{
    struct master_pillar *view = owner;

    fetch(view);
    view->is_retry = true;
}

/* NULL if `master` is NULL, and no master has been reached yet. */
static struct master_pillar *view_of(struct grains_pillar *data, const char *master)
{
    struct master_pillar *view = find_view(data, master);

    if (view || names_no_view(data, master))
        return view;
    view = xmalloc(sizeof *view);
    *view =
        (struct master_pillar){.data = data, .master = master ? xstrdup(master) : NULL, .arena = arena_new()};
    TAILQ_INIT(&view->for_this_fetch);
    TAILQ_INIT(&view->for_next_fetch);
    timer_init(&view->retry, data->loop, on_retry_due, view);
    TAILQ_INSERT_TAIL(&data->views, view, link);
    return view;
}

void grains_pillar_want_pillar(struct grains_pillar *data, const char *master)
{
    struct master_pillar *view = view_of(data, master);

    if (view && !view->pillar && !view->fetching)
        fetch(view);
}

void grains_pillar_grains_ready(struct grains_pillar *data)
{
    struct master_pillar *view;

    TAILQ_FOREACH(view, &data->views, link) {
        if (!view->fetching)
            fetch(view);
    }
}

void grains_pillar_refresh_pillar(struct grains_pillar *data, const char *master, grains_pillar_ready *ready,
                                  void *context)
{
    struct master_pillar *awaited = view_of(data, master);
    struct master_pillar *view;

    if (ready && awaited) {
        struct pillar_waiter *waiter = xmalloc(sizeof *waiter);

        *waiter = (struct pillar_waiter){.ready = ready, .context = context};
        TAILQ_INSERT_TAIL(&awaited->for_next_fetch, waiter, link);
    } else if (ready) {
        struct arena *scratch = arena_new();

        ready(context, grains_pillar_pillar(data, scratch, NULL));
        arena_free(scratch);
    }
    TAILQ_FOREACH(view, &data->views, link) {
        if (!master || view == awaited)
            fetch(view);
    }
}

struct grains_pillar *grains_pillar_new(struct worker *worker, struct ipc *link,
                                        const struct grains_loader *loader,
                                        const struct grains_pillar_events *events, void *owner)
{
    struct grains_pillar *data = xmalloc(sizeof *data);

    *data = (struct grains_pillar){worker->loop, worker->config, link, loader, events, owner};
    TAILQ_INIT(&data->views);
    worker_report_total(worker, "pillar_failures", &data->failures);
    return data;
}

void grains_pillar_stop(struct grains_pillar *data)
{
    data->stopping = true;
}

void grains_pillar_free(struct grains_pillar *data)
{
    struct master_pillar *view;
    struct master_pillar *next;

    TAILQ_FOREACH_SAFE(view, &data->views, link, next) {
        const struct value *none = failed_pillar(data, view->arena, "the minion is stopping");

        task_cancel(view->task);
        timer_stop(&view->retry);
        TAILQ_CONCAT(&view->for_this_fetch, &view->for_next_fetch, link);
        release_waiters(&view->for_this_fetch, none, NULL);
        arena_free(view->arena);
        free(view->master);
        free(view->failure);
        free(view);
    }
    free(data);
}

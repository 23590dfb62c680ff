#include "workers/jobs/outlook.h"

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

#define LAST_GOOD "pillar"
/* All of a pillar that is kept on the disk: what steers the minion itself. */
#define STEERING "minion_blackout", "minion_blackout_whitelist", "schedule", "beacons", "mine_functions"

enum {
    FIRST_PAUSE = 2,
    LONGEST_PAUSE = 60,
    LONGEST_PAUSE_AFTER_ERRORS = 600, /* the master has compiled it, perhaps for a whole fleet */
};

struct waiter {
    TAILQ_ENTRY(waiter) link;
    outlook_ready *ready;
    void *context;
};

TAILQ_HEAD(waiters, waiter);

/* One master's pillar, or with no name the local one. */
struct view {
    TAILQ_ENTRY(view) link;
    struct outlook *outlook;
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

struct outlook {
    struct ev_loop *loop;
    const struct config *config;
    struct ipc *link;
    const struct gatherer *gatherer;
    const struct outlook_events *events;
    void *owner;

    TAILQ_HEAD(, view) views; /* the latest to be fetched comes first */
    size_t failures;
    bool stopping;
};

static bool names_no_view(const struct outlook *outlook, const char *master)
{
    return !master && !minion_is_masterless(outlook->config);
}

static struct view *find_view(const struct outlook *outlook, const char *master)
{
    struct view *view;

    if (names_no_view(outlook, master))
        return TAILQ_FIRST(&outlook->views);
    TAILQ_FOREACH(view, &outlook->views, link) {
        if (master && view->master ? strcmp(view->master, master) == 0 : view->master == master)
            break;
    }
    return view;
}

bool outlook_has_pillar(const struct outlook *outlook, const char *master)
{
    const struct view *view = find_view(outlook, master);

    return view && view->pillar;
}

bool outlook_has_failed(const struct outlook *outlook)
{
    return outlook->failures && !outlook_has_pillar(outlook, NULL);
}

const char *outlook_latest_master(const struct outlook *outlook)
{
    const struct view *latest = TAILQ_FIRST(&outlook->views);

    return latest && latest->pillar ? latest->master : NULL;
}

static struct value *failed_pillar(const struct outlook *outlook, struct arena *arena, const char *why)
{
    struct value *pillar = last_good_read(arena, outlook->config, LAST_GOOD);
    struct value *errors = value_list(arena);

    list_append(errors, value_printf(arena, "The pillar could not be fetched: %s", why));
    map_set(pillar, "_errors", errors);
    return pillar;
}

const struct value *outlook_pillar(const struct outlook *outlook, struct arena *arena, const char *master)
{
    const struct view *view = find_view(outlook, master);

    if (view && view->pillar)
        return view->pillar;
    if (view && view->failure)
        return failed_pillar(outlook, arena, view->failure);
    return failed_pillar(outlook, arena, view ? "it has not come yet" : "no master has been reached");
}

/* `errors` are those of the fetch, or NULL. */
static void release_waiters(struct waiters *waiters, const struct value *pillar, const struct value *errors)
{
    struct waiters taken = TAILQ_HEAD_INITIALIZER(taken);
    struct arena *arena = arena_new();
    struct value *with_errors = value_map(arena);
    struct waiter *waiter;
    struct waiter *next;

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

static void fetch(struct view *view);

static bool has_errors(const struct value *pillar)
{
    return value_truthy(map_get(pillar, "_errors"));
}

/* Returns whether it is another than the last time. The pause varies, so that minions do not come together.
 */
static bool retry_later(struct view *view, const char *failure, double longest_pause)
{
    bool is_news = !view->failure || strcmp(view->failure, failure) != 0;

    view->outlook->failures++;
    free(view->failure);
    view->failure = xstrdup(failure);
    view->pause = fmin(fmax(view->pause * 2, FIRST_PAUSE), longest_pause);
    timer_after(&view->retry, view->pause / 2 * (1 + (double)arc4random() / UINT32_MAX));
    return is_news;
}

/* `pillar` may be NULL, for the one that it has. */
static void adopt(struct view *view, const struct value *pillar)
{
    struct outlook *outlook = view->outlook;

    if (pillar) {
        arena_reset(view->arena);
        view->pillar = value_copy(view->arena, pillar);
    }
    TAILQ_REMOVE(&outlook->views, view, link);
    TAILQ_INSERT_HEAD(&outlook->views, view, link);
    outlook->events->changed(outlook->owner, view->pillar);
}

static void take_good(struct view *view, struct arena *arena, const struct value *fetched)
{
    if (view->failure)
        log_info("The pillar has been fetched after all");
    free(view->failure);
    view->failure = NULL;
    view->pause = 0;
    last_good_keep(view->outlook->config, LAST_GOOD, MAP_PICK(arena, fetched, STEERING));
    adopt(view, fetched);
}

static void take_faulty(struct view *view, struct arena *arena, const struct value *fetched)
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

    map_update(patched, last_good_read(arena, view->outlook->config, LAST_GOOD));
    if (!view->is_retry || !view->pillar || !value_equal(patched, view->pillar))
        adopt(view, patched);
}

/* After a failure, jobs still run, or the minion could not even be asked what is wrong. */
static void on_fetched(void *context, const struct value *pillar, const char *failure)
{
    struct view *view = context;
    struct outlook *outlook = view->outlook;

    if (outlook->stopping)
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

    const struct value *outcome = pillar ? pillar : failed_pillar(outlook, scratch, failure);

    release_waiters(&view->for_this_fetch, view->pillar ? view->pillar : outcome,
                    map_get(outcome, "_errors"));
    outlook->events->fetched(outlook->owner, view->master);
    arena_free(scratch);
    view->fetching = false;
    if (view->wants_another)
        fetch(view);
}

static struct value *compile_locally(void *context, struct arena *arena, struct error *err)
{
    const struct outlook *outlook = ((const struct view *)context)->outlook;
    struct host host = {arena, outlook->config, &exec_registry,
                        value_copy(arena, gatherer_grains(outlook->gatherer)), value_map(arena)};

    return minion_fetch_pillar(&host, arena, err);
}

static void fetch(struct view *view)
{
    struct outlook *outlook = view->outlook;
    const struct config *config = outlook->config;

    view->wants_another = view->fetching;
    if (view->fetching || !gatherer_is_ready(outlook->gatherer))
        return;
    view->fetching = true;
    view->is_retry = false;
    timer_stop(&view->retry);
    TAILQ_CONCAT(&view->for_this_fetch, &view->for_next_fetch, link);
    if (!view->master || strcmp(config->file_client, "local") == 0) {
        view->task =
            task_start(outlook->loop, config->request_channel_timeout, compile_locally, on_fetched, view);
        return;
    }

    struct arena *arena = arena_new();
    struct value *body = value_map(arena);

    map_set_text(body, "master", view->master);
    map_set(body, "load", minion_pillar_request(arena, config, gatherer_grains(outlook->gatherer)));
    ipc_call(outlook->link, "request", body, on_fetched, view);
    arena_free(arena);
}

static void on_retry_due(void *owner)
{
    struct view *view = owner;

    fetch(view);
    view->is_retry = true;
}

/* NULL if it names none, and there is none yet. */
static struct view *view_of(struct outlook *outlook, const char *master)
{
    struct view *view = find_view(outlook, master);

    if (view || names_no_view(outlook, master))
        return view;
    view = xmalloc(sizeof *view);
    *view =
        (struct view){.outlook = outlook, .master = master ? xstrdup(master) : NULL, .arena = arena_new()};
    TAILQ_INIT(&view->for_this_fetch);
    TAILQ_INIT(&view->for_next_fetch);
    timer_init(&view->retry, outlook->loop, on_retry_due, view);
    TAILQ_INSERT_TAIL(&outlook->views, view, link);
    return view;
}

void outlook_want_pillar(struct outlook *outlook, const char *master)
{
    struct view *view = view_of(outlook, master);

    if (view && !view->pillar && !view->fetching)
        fetch(view);
}

void outlook_grains_ready(struct outlook *outlook)
{
    struct view *view;

    TAILQ_FOREACH(view, &outlook->views, link) {
        if (!view->fetching)
            fetch(view);
    }
}

void outlook_refresh_pillar(struct outlook *outlook, const char *master, outlook_ready *ready, void *context)
{
    struct view *awaited = view_of(outlook, master);
    struct view *view;

    if (ready && awaited) {
        struct waiter *waiter = xmalloc(sizeof *waiter);

        *waiter = (struct waiter){.ready = ready, .context = context};
        TAILQ_INSERT_TAIL(&awaited->for_next_fetch, waiter, link);
    } else if (ready) {
        struct arena *scratch = arena_new();

        ready(context, outlook_pillar(outlook, scratch, NULL));
        arena_free(scratch);
    }
    TAILQ_FOREACH(view, &outlook->views, link) {
        if (!master || view == awaited)
            fetch(view);
    }
}

struct outlook *outlook_new(struct worker *worker, struct ipc *link, const struct gatherer *gatherer,
                            const struct outlook_events *events, void *owner)
{
    struct outlook *outlook = xmalloc(sizeof *outlook);

    *outlook = (struct outlook){worker->loop, worker->config, link, gatherer, events, owner};
    TAILQ_INIT(&outlook->views);
    worker_report_total(worker, "pillar_failures", &outlook->failures);
    return outlook;
}

void outlook_stop(struct outlook *outlook)
{
    outlook->stopping = true;
}

void outlook_free(struct outlook *outlook)
{
    struct view *view;
    struct view *next;

    TAILQ_FOREACH_SAFE(view, &outlook->views, link, next) {
        const struct value *none = failed_pillar(outlook, view->arena, "the minion is stopping");

        task_cancel(view->task);
        timer_stop(&view->retry);
        TAILQ_CONCAT(&view->for_this_fetch, &view->for_next_fetch, link);
        release_waiters(&view->for_this_fetch, none, NULL);
        arena_free(view->arena);
        free(view->master);
        free(view->failure);
        free(view);
    }
    free(outlook);
}

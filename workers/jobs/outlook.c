#include "workers/jobs/outlook.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/value/print.h"
#include "modules/grains/grains.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "render/pillar/pillar.h"
#include "store/last_good.h"
#include "transport/io/task.h"

#define LAST_GOOD "pillar"
/* All of a pillar that is kept on the disk: what steers the minion itself. */
#define STEERING "minion_blackout", "minion_blackout_whitelist", "schedule", "beacons", "mine_functions"

struct waiter {
    TAILQ_ENTRY(waiter) link;
    outlook_ready *ready;
    void *context;
    bool wants_errors;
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
    struct task *task;
    struct waiters for_this_fetch;
    bool wants_another; /* asked for while one was under way, which may have read older files */
    struct waiters for_next_fetch;
};

struct outlook {
    struct ev_loop *loop;
    const struct config *config;
    struct ipc *link;
    outlook_ready *changed;
    void *owner;

    struct arena *grains_arena;
    const struct value *grains;
    TAILQ_HEAD(, view) views; /* the latest to be fetched comes first */
};

const struct value *outlook_grains(const struct outlook *outlook)
{
    return outlook->grains;
}

const struct value *outlook_latest_pillar(const struct outlook *outlook)
{
    const struct view *latest = TAILQ_FIRST(&outlook->views);

    return latest ? latest->pillar : NULL;
}

const char *outlook_latest_master(const struct outlook *outlook)
{
    const struct view *latest = TAILQ_FIRST(&outlook->views);

    return latest && latest->pillar ? latest->master : NULL;
}

bool outlook_reload_grains(struct outlook *outlook, struct error *err)
{
    struct arena *scratch = arena_new();
    const struct value *grains = grains_load(scratch, outlook->config, err);

    if (grains) {
        arena_reset(outlook->grains_arena);
        outlook->grains = value_copy(outlook->grains_arena, grains);
    }
    arena_free(scratch);
    return grains != NULL;
}

static struct value *failed_pillar(const struct outlook *outlook, struct arena *arena, const char *why)
{
    struct value *pillar = last_good_read(arena, outlook->config, LAST_GOOD);
    struct value *errors = value_list(arena);

    list_append(errors, value_printf(arena, "The pillar could not be fetched: %s", why));
    map_set(pillar, "_errors", errors);
    return pillar;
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
        waiter->ready(waiter->context, errors && waiter->wants_errors ? with_errors : pillar);
        free(waiter);
    }
    arena_free(arena);
}

static void fetch(struct view *view);

static bool has_errors(const struct value *pillar)
{
    return value_truthy(map_get(pillar, "_errors"));
}

/* What takes the place of the view's pillar, or NULL if that stays. */
static const struct value *successor(const struct view *view, struct arena *arena,
                                     const struct value *fetched)
{
    const struct config *config = view->outlook->config;
    const struct value *masters_copy = map_get(fetched, PILLAR_LAST_GOOD);

    if (!has_errors(fetched)) {
        last_good_keep(config, LAST_GOOD, MAP_PICK(arena, fetched, STEERING));
        return fetched;
    }

    bool has_good = view->pillar && !has_errors(view->pillar);

    log_error("The pillar has errors%s: %s", has_good || masters_copy ? ", so the last good one stays" : "",
              value_str(arena, map_get(fetched, "_errors")));
    if (has_good || value_is(masters_copy, VALUE_MAP))
        return has_good ? NULL : masters_copy;

    struct value *patched = value_copy(arena, fetched);

    map_update(patched, last_good_read(arena, config, LAST_GOOD));
    return patched;
}

static void adopt(struct view *view, const struct value *pillar)
{
    struct outlook *outlook = view->outlook;

    if (pillar) {
        arena_reset(view->arena);
        view->pillar = value_copy(view->arena, pillar);
    }
    TAILQ_REMOVE(&outlook->views, view, link);
    TAILQ_INSERT_HEAD(&outlook->views, view, link);
    outlook->changed(outlook->owner, view->pillar);
}

/* After a failure, jobs still run, or the minion could not even be asked what is wrong. */
static void on_fetched(void *context, const struct value *pillar, const char *failure)
{
    struct view *view = context;
    struct outlook *outlook = view->outlook;
    struct arena *scratch = arena_new();

    view->fetching = false;
    view->task = NULL;
    if (pillar)
        adopt(view, successor(view, scratch, pillar));
    else
        log_error("Cannot fetch the pillar: %s", failure);

    const struct value *outcome = pillar ? pillar : failed_pillar(outlook, scratch, failure);

    release_waiters(&view->for_this_fetch, view->pillar ? view->pillar : outcome,
                    map_get(outcome, "_errors"));
    arena_free(scratch);
    if (view->wants_another)
        fetch(view);
}

static struct value *compile_locally(void *context, struct arena *arena, struct error *err)
{
    const struct outlook *outlook = ((const struct view *)context)->outlook;
    struct host host = {arena, outlook->config, &exec_registry, value_copy(arena, outlook->grains),
                        value_map(arena)};

    return minion_fetch_pillar(&host, arena, err);
}

static void fetch(struct view *view)
{
    struct outlook *outlook = view->outlook;
    const struct config *config = outlook->config;

    view->wants_another = view->fetching;
    if (view->fetching)
        return;
    view->fetching = true;
    TAILQ_CONCAT(&view->for_this_fetch, &view->for_next_fetch, link);
    if (!view->master || strcmp(config->file_client, "local") == 0) {
        view->task =
            task_start(outlook->loop, config->request_channel_timeout, compile_locally, on_fetched, view);
        return;
    }

    struct arena *arena = arena_new();
    struct value *body = value_map(arena);

    map_set_text(body, "master", view->master);
    map_set(body, "load", minion_pillar_request(arena, config, outlook->grains));
    ipc_call(outlook->link, "request", body, on_fetched, view);
    arena_free(arena);
}

static struct view *view_of(struct outlook *outlook, const char *master)
{
    struct view *view;

    TAILQ_FOREACH(view, &outlook->views, link) {
        if (master && view->master ? strcmp(view->master, master) == 0 : view->master == master)
            return view;
    }
    view = xmalloc(sizeof *view);
    *view =
        (struct view){.outlook = outlook, .master = master ? xstrdup(master) : NULL, .arena = arena_new()};
    TAILQ_INIT(&view->for_this_fetch);
    TAILQ_INIT(&view->for_next_fetch);
    TAILQ_INSERT_TAIL(&outlook->views, view, link);
    return view;
}

static void enlist(struct waiters *waiters, outlook_ready *ready, void *context, bool wants_errors)
{
    struct waiter *waiter = xmalloc(sizeof *waiter);

    *waiter = (struct waiter){.ready = ready, .context = context, .wants_errors = wants_errors};
    TAILQ_INSERT_TAIL(waiters, waiter, link);
}

static void call_with_latest(const struct outlook *outlook, outlook_ready *ready, void *context)
{
    const struct view *latest = TAILQ_FIRST(&outlook->views);
    struct arena *scratch = arena_new();

    ready(context, latest && latest->pillar ? latest->pillar
                                            : failed_pillar(outlook, scratch, "no master has been reached"));
    arena_free(scratch);
}

void outlook_with_pillar(struct outlook *outlook, const char *master, outlook_ready *ready, void *context)
{
    if (!master && !minion_is_masterless(outlook->config)) {
        call_with_latest(outlook, ready, context);
        return;
    }

    struct view *view = view_of(outlook, master);

    if (view->pillar) {
        ready(context, view->pillar);
        return;
    }
    enlist(&view->for_this_fetch, ready, context, false);
    if (!view->fetching)
        fetch(view);
}

void outlook_refresh_pillar(struct outlook *outlook, const char *master, outlook_ready *ready, void *context)
{
    struct view *awaited = master || minion_is_masterless(outlook->config) ? view_of(outlook, master)
                                                                           : TAILQ_FIRST(&outlook->views);
    struct view *view;

    if (ready && awaited)
        enlist(&awaited->for_next_fetch, ready, context, true);
    else if (ready)
        call_with_latest(outlook, ready, context);
    TAILQ_FOREACH(view, &outlook->views, link) {
        if (!master || view == awaited)
            fetch(view);
    }
}

struct outlook *outlook_new(struct ev_loop *loop, const struct config *config, struct ipc *link,
                            outlook_ready *changed, void *owner, struct error *err)
{
    struct outlook *outlook = xmalloc(sizeof *outlook);

    *outlook = (struct outlook){loop, config, link, changed, owner, arena_new()};
    TAILQ_INIT(&outlook->views);
    if (outlook_reload_grains(outlook, err))
        return outlook;
    outlook_free(outlook);
    return NULL;
}

void outlook_free(struct outlook *outlook)
{
    struct view *view;
    struct view *next;

    if (!outlook)
        return;
    TAILQ_FOREACH_SAFE(view, &outlook->views, link, next) {
        const struct value *none = failed_pillar(outlook, view->arena, "the minion is stopping");

        task_cancel(view->task);
        release_waiters(&view->for_this_fetch, none, NULL);
        release_waiters(&view->for_next_fetch, none, NULL);
        arena_free(view->arena);
        free(view->master);
        free(view);
    }
    arena_free(outlook->grains_arena);
    free(outlook);
}

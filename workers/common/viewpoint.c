#include "workers/common/viewpoint.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/config/identity.h"
#include "modules/grains/grains.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "transport/client/uplink.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"

static const double RETRY_SECONDS = 0.5;
static const double LONGEST_DETECTION = 60;

struct viewpoint {
    const struct config *config;
    void (*changed)(void *owner);
    void *owner;

    struct arena *arena;
    const struct value *grains;
    const struct value *pillar;
    const struct value *failed_pillar; /* with the `_errors` that say why there is none; or NULL */

    struct ipc *jobs; /* on a minion */
    int64_t seen;
    struct timer retry;
    struct task *detection; /* on a master */
    bool closing;
};

const struct value *viewpoint_grains(const struct viewpoint *viewpoint)
{
    return viewpoint->grains;
}

const struct value *viewpoint_pillar(const struct viewpoint *viewpoint)
{
    return viewpoint->pillar;
}

/* A new jobs worker has no pillar at first, and then the old one stays. */
static void adopt(struct viewpoint *viewpoint, const struct value *grains, const struct value *pillar,
                  const struct value *failed_pillar)
{
    struct arena *arena = arena_new();
    const struct value *latest = pillar ? pillar : viewpoint->pillar;

    viewpoint->grains = value_copy(arena, grains);
    viewpoint->pillar = latest ? value_copy(arena, latest) : NULL;
    viewpoint->failed_pillar = failed_pillar ? value_copy(arena, failed_pillar) : NULL;
    arena_free(viewpoint->arena);
    viewpoint->arena = arena;
    if (viewpoint->changed)
        viewpoint->changed(viewpoint->owner);
}

static void on_news(void *context, const struct value *news, const char *failure);

static void follow(void *owner)
{
    struct viewpoint *viewpoint = owner;
    struct arena *arena = arena_new();
    struct value *body = value_map(arena);

    map_set_int(body, "seen", viewpoint->seen);
    ipc_call(viewpoint->jobs, "follow", body, on_news, viewpoint);
    arena_free(arena);
}

static void on_news(void *context, const struct value *news, const char *failure UNUSED)
{
    struct viewpoint *viewpoint = context;

    viewpoint->seen = value_whole(map_get(news, "version"), 0);
    if (news) {
        adopt(viewpoint, map_get(news, "grains"), map_get(news, "pillar"), map_get(news, "failed_pillar"));
        follow(viewpoint);
    } else if (!viewpoint->closing) {
        timer_after(&viewpoint->retry, RETRY_SECONDS);
    }
}

static struct value *detect(void *context, struct arena *arena, struct error *err)
{
    const struct config *config = ((const struct viewpoint *)context)->config;

    if (config->role == ROLE_MINION)
        return grains_load(arena, config, err);
    return grains_of_master(arena, config, identity_find(config), err);
}

static void on_detected(void *context, const struct value *grains, const char *failure)
{
    struct viewpoint *viewpoint = context;
    struct arena *arena = arena_new();

    viewpoint->detection = NULL;
    if (!grains)
        log_error("Going on without grains: %s", failure);
    adopt(viewpoint, grains ? grains : value_map(arena), value_map(arena), NULL);
    arena_free(arena);
}

struct viewpoint *viewpoint_new(struct worker *worker, void (*changed)(void *owner), void *owner)
{
    struct viewpoint *viewpoint = xmalloc(sizeof *viewpoint);

    *viewpoint = (struct viewpoint){worker->config, changed, owner};
    timer_init(&viewpoint->retry, worker->loop, follow, viewpoint);
    if (worker->config->role == ROLE_MASTER) {
        viewpoint->detection = task_start(worker->loop, LONGEST_DETECTION, detect, on_detected, viewpoint);
    } else {
        viewpoint->jobs = ipc_dial(worker->loop, worker->config, ENDPOINT_JOBS, NULL, NULL);
        follow(viewpoint);
    }
    return viewpoint;
}

void viewpoint_free(struct viewpoint *viewpoint)
{
    if (!viewpoint)
        return;
    viewpoint->closing = true;
    ipc_free(viewpoint->jobs);
    timer_stop(&viewpoint->retry);
    task_cancel(viewpoint->detection);
    arena_free(viewpoint->arena);
    free(viewpoint);
}

static void free_uplink(void *uplink)
{
    uplink_free(uplink);
}

struct host *viewpoint_host(const struct viewpoint *viewpoint, struct arena *arena, const char *function,
                            struct error *err)
{
    const struct config *config = viewpoint->config;
    bool is_minion = config->role == ROLE_MINION;
    const struct value *pillar = viewpoint->pillar ? viewpoint->pillar : viewpoint->failed_pillar;
    struct host *host = arena_alloc(arena, sizeof *host);

    *host = (struct host){arena, config, &exec_registry};
    host->grains =
        viewpoint->grains ? value_copy(arena, viewpoint->grains) : detect((void *)viewpoint, arena, err);
    host->pillar = pillar ? value_copy(arena, pillar) : value_map(arena);
    if (is_minion && !minion_is_masterless(config)) {
        host->uplink = uplink_through_minion(config, NULL);
        arena_defer(arena, free_uplink, host->uplink);
    }
    if (is_minion && host->grains && !viewpoint->pillar && function &&
        bytes_starts_with(bytes_of(function), BYTES("pillar.")))
        host->pillar = minion_fetch_pillar(host, arena, err);
    return host->grains && host->pillar ? host : NULL;
}

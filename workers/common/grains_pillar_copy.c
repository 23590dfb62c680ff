#include "workers/common/grains_pillar_copy.h"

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
#include "transport/rpc/jobs.h"

static const double RETRY_SECONDS = 0.5;
static const double LONGEST_DETECTION = 60;

struct grains_pillar_copy {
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

const struct value *grains_pillar_copy_grains(const struct grains_pillar_copy *copy)
{
    return copy->grains;
}

const struct value *grains_pillar_copy_pillar(const struct grains_pillar_copy *copy)
{
    return copy->pillar;
}

/* A new jobs worker has no pillar at first, and then the old one stays. */
static void adopt(struct grains_pillar_copy *copy, const struct value *grains, const struct value *pillar,
                  const struct value *failed_pillar)
{
    struct arena *arena = arena_new();
    const struct value *latest = pillar ? pillar : copy->pillar;

    copy->grains = value_copy(arena, grains);
    copy->pillar = latest ? value_copy(arena, latest) : NULL;
    copy->failed_pillar = failed_pillar ? value_copy(arena, failed_pillar) : NULL;
    arena_free(copy->arena);
    copy->arena = arena;
    if (copy->changed)
        copy->changed(copy->owner);
}

static void on_update(void *context, const struct value *result, const char *failure);

static void follow(void *owner)
{
    struct grains_pillar_copy *copy = owner;

    jobs_follow_send(copy->jobs, &(struct jobs_follow){.seen = copy->seen}, on_update, copy);
}

static void on_update(void *context, const struct value *result, const char *failure UNUSED)
{
    struct grains_pillar_copy *copy = context;
    struct jobs_follow_reply update;
    struct error err;
    bool ok = result && jobs_follow_reply_unpack(result, &update, &err);

    if (result && !ok)
        log_error("Keeping the old grains and pillar: %s", err.text);
    copy->seen = ok ? update.version : 0;
    if (ok) {
        adopt(copy, update.grains, update.pillar, update.failed_pillar);
        follow(copy);
    } else if (!copy->closing) {
        timer_after(&copy->retry, RETRY_SECONDS);
    }
}

static struct value *detect(void *context, struct arena *arena, struct error *err)
{
    const struct config *config = ((const struct grains_pillar_copy *)context)->config;

    if (config->role == ROLE_MINION)
        return grains_load(arena, config, err);
    return grains_of_master(arena, config, identity_find(config), err);
}

static void on_detected(void *context, const struct value *grains, const char *failure)
{
    struct grains_pillar_copy *copy = context;
    struct arena *arena = arena_new();

    copy->detection = NULL;
    if (!grains)
        log_error("Going on without grains: %s", failure);
    adopt(copy, grains ? grains : value_map(arena), value_map(arena), NULL);
    arena_free(arena);
}

struct grains_pillar_copy *grains_pillar_copy_new(struct worker *worker, void (*changed)(void *owner),
                                                  void *owner)
{
    struct grains_pillar_copy *copy = xmalloc(sizeof *copy);

    *copy = (struct grains_pillar_copy){worker->config, changed, owner};
    timer_init(&copy->retry, worker->loop, follow, copy);
    if (worker->config->role == ROLE_MASTER) {
        copy->detection = task_start(worker->loop, LONGEST_DETECTION, detect, on_detected, copy);
    } else {
        copy->jobs = ipc_dial(worker->loop, worker->config, ENDPOINT_JOBS, NULL, NULL);
        follow(copy);
    }
    return copy;
}

void grains_pillar_copy_free(struct grains_pillar_copy *copy)
{
    if (!copy)
        return;
    copy->closing = true;
    ipc_free(copy->jobs);
    timer_stop(&copy->retry);
    task_cancel(copy->detection);
    arena_free(copy->arena);
    free(copy);
}

static void free_uplink(void *uplink)
{
    uplink_free(uplink);
}

struct host *grains_pillar_copy_host(const struct grains_pillar_copy *copy, struct arena *arena,
                                     const char *function, struct error *err)
{
    const struct config *config = copy->config;
    bool is_minion = config->role == ROLE_MINION;
    const struct value *pillar = copy->pillar ? copy->pillar : copy->failed_pillar;
    struct value *grains = copy->grains ? value_copy(arena, copy->grains) : detect((void *)copy, arena, err);
    struct host *host = arena_alloc(arena, sizeof *host);

    if (!grains)
        return NULL;
    *host = host_init((struct host_spec){.arena = arena,
                                         .config = config,
                                         .functions = &exec_registry,
                                         .grains = grains,
                                         .pillar = pillar ? value_copy(arena, pillar) : NULL});
    if (is_minion && !minion_is_masterless(config)) {
        host->uplink = uplink_through_minion(config, NULL);
        arena_defer(arena, free_uplink, host->uplink);
    }
    if (is_minion && !copy->pillar && function && bytes_starts_with(bytes_of(function), BYTES("pillar.")))
        host->pillar = minion_fetch_pillar(host, arena, err);
    return host->pillar ? host : NULL;
}

/* The master's timed work. */
#include "common/base/log.h"
#include "store/files/git/updater.h"
#include "workers/scheduler/upkeep.h"
#include "workers/workers.h"

struct scheduler {
    struct upkeep *upkeep;
    struct worker *worker;
    struct arena *fetching; /* git remotes are fetched for as long as it lives */
};

static void restart_fetching(struct scheduler *scheduler)
{
    struct error err;

    arena_reset(scheduler->fetching);
    if (!git_updater_start(scheduler->fetching, scheduler->worker->loop, scheduler->worker->config, &err))
        log_error("No git remote is fetched: %s", err.text);
}

static void on_reload(void *context)
{
    struct scheduler *scheduler = context;

    upkeep_reloaded(scheduler->upkeep);
    restart_fetching(scheduler);
}

bool master_scheduler_main(struct worker *self, struct error *err)
{
    struct scheduler scheduler = {upkeep_new(self), self, arena_new()};

    restart_fetching(&scheduler);
    worker_on_reload(self, on_reload, &scheduler);

    bool ok = worker_run(self, err);

    arena_free(scheduler.fetching);
    upkeep_free(scheduler.upkeep);
    return ok;
}

/* The master's timed work. */
#include "workers/scheduler/upkeep.h"
#include "workers/workers.h"

struct scheduler {
    struct upkeep *upkeep;
};

static void on_reload(void *context)
{
    struct scheduler *scheduler = context;

    upkeep_reloaded(scheduler->upkeep);
}

bool master_scheduler_main(struct worker *self, struct error *err)
{
    struct scheduler scheduler = {upkeep_new(self)};

    worker_on_reload(self, on_reload, &scheduler);

    bool ok = worker_run(self, err);

    upkeep_free(scheduler.upkeep);
    return ok;
}

/* The master's `scheduler` worker: its schedule, maintenance and git fetches. */
#include "common/base/log.h"
#include "common/config/identity.h"
#include "fileserver/backends/git/updater.h"
#include "modules/modules.h"
#include "modules/returner.h"
#include "store/jid.h"
#include "transport/ipc/event.h"
#include "workers/scheduler/maintenance.h"
#include "workers/scheduler/schedule.h"
#include "workers/workers.h"

static const double LONGEST_RUNNER = CALENDAR_DAY;

struct master_scheduler {
    struct maintenance *maintenance;
    struct worker *worker;
    struct arena *fetching; /* git remotes are fetched for as long as it lives */
    struct schedule *schedule;
};

static struct value *run_runner(void *context, struct arena *arena, struct error *err)
{
    const struct schedule_run *run = context;
    const struct config *config = ((const struct master_scheduler *)run->owner)->worker->config;
    struct host host = host_init(
        (struct host_spec){.arena = arena, .config = config, .functions = &exec_registry, .job = run->job});
    struct outcome outcome =
        registry_run(&runner_registry, &host, arena, map_cstring(run->job, "fun"), map_get(run->job, "arg"));
    struct value *result = MAP_PICK(arena, run->job, "fun", "schedule", "metadata");

    if (outcome.kind != OUTCOME_RETURNED)
        log_error("The scheduled job %s failed: %s", run->name, outcome.cause);
    map_set(result, "fun_args", map_get(run->job, "arg"));
    map_set(result, "return", outcome.value);
    map_set(result, "success", value_bool(outcome.success));
    map_set_int(result, "retcode", outcome.retcode);
    map_set_text(result, "jid", jid_new(arena, JID_MAKERS - 1));
    map_set_text(result, "id", identity_find(config));
    returner_send_result(&host, result);
    return !run->returns_job || event_fire(config, "__schedule_return", result, err) ? value_null() : NULL;
}

static void on_runner_ended(void *context, const struct value *result, const char *failure)
{
    struct schedule_run *run = context;

    if (!result)
        log_error("The scheduled job %s failed: %s", run->name, failure);
    schedule_run_ended(run);
}

static void launch_runner(struct schedule_run *run)
{
    const struct master_scheduler *scheduler = run->owner;

    run->task = task_start(scheduler->worker->loop, LONGEST_RUNNER, run_runner, on_runner_ended, run);
}

static void restart_fetching(struct master_scheduler *scheduler)
{
    struct error err;

    arena_reset(scheduler->fetching);
    if (!git_updater_start(scheduler->fetching, scheduler->worker->loop, scheduler->worker->config, &err))
        log_error("No git remote is fetched: %s", err.text);
}

static void on_reload(void *context)
{
    struct master_scheduler *scheduler = context;

    maintenance_reloaded(scheduler->maintenance);
    restart_fetching(scheduler);
    schedule_set(scheduler->schedule, scheduler->worker->config->schedule);
}

bool master_scheduler_main(struct worker *self, struct error *err)
{
    static const struct schedule_launcher launcher = {launch_runner};
    struct master_scheduler scheduler = {.worker = self};

    scheduler.schedule = schedule_new(self->loop, &launcher, &scheduler, err);
    if (!scheduler.schedule)
        return false;
    scheduler.maintenance = maintenance_new(self);
    scheduler.fetching = arena_new();
    schedule_set(scheduler.schedule, self->config->schedule);
    restart_fetching(&scheduler);
    worker_on_reload(self, on_reload, &scheduler);

    bool ok = worker_run(self, err);

    schedule_free(scheduler.schedule);
    arena_free(scheduler.fetching);
    maintenance_free(scheduler.maintenance);
    return ok;
}

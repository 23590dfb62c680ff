#include "modules/runner_job.h"

#include "common/base/log.h"
#include "common/config/identity.h"
#include "common/value/redact.h"
#include "modules/modules.h"
#include "transport/ipc/ask.h"
#include "transport/ipc/event.h"

const char *runner_job_tag(struct arena *arena, const struct runner_job *job)
{
    return arena_printf(arena, "salt/%s/%s", job->is_wheel ? "wheel" : "run", job->jid);
}

struct value *runner_job_report(struct arena *arena, const struct runner_job *job,
                                const struct outcome *outcome)
{
    struct value *report = value_map(arena);

    map_set(report, "fun", value_printf(arena, "%s.%s", job->is_wheel ? "wheel" : "runner", job->fun));
    map_set_text(report, "jid", job->jid);
    map_set_text(report, "user", job->user);
    map_set(report, "fun_args", redact_value_urls(report->arena, job->arguments));
    if (outcome) {
        map_set(report, "return", outcome->value);
        map_set(report, "success", value_bool(outcome->success));
        map_set_int(report, "retcode", outcome->retcode);
    }
    return report;
}

/* False if no master is running. */
static bool announce(const struct host *host, const struct runner_job *job, const char *stage,
                     const struct value *data)
{
    struct error err;

    if (event_fire(host->config, arena_printf(host->arena, "%s/%s", runner_job_tag(host->arena, job), stage),
                   data, &err))
        return true;
    log_debug("No salt/run event: %s", err.text);
    return false;
}

static void store(const struct host *host, const struct value *report)
{
    struct value *load = value_map(host->arena);
    struct error err;

    map_update(load, report);
    map_set_text(load, "id", identity_find(host->config));
    if (!ipc_ask(host->arena, host->config, endpoint_or_proxy(host->config, ENDPOINT_STORE), "save_return",
                 load, host->config->publish_timeout, &err))
        log_error("The result of the job %s is not stored: %s", map_cstring(report, "jid"), err.text);
}

struct outcome runner_job_run(struct host *host, const struct runner_job *job)
{
    struct value *report = runner_job_report(host->arena, job, NULL);
    bool master_runs = announce(host, job, "new", report);

    host->job = MAP_PICK(host->arena, report, "jid", "fun", "user");

    struct outcome outcome = registry_run(job->is_wheel ? &wheel_registry : &runner_registry, host,
                                          host->arena, job->fun, job->arguments);

    report = runner_job_report(host->arena, job, &outcome);
    /* A new private key is for its caller, not for every listener. */
    if (job->is_wheel && map_get(outcome.value, "priv"))
        map_set(report, "return", MAP_PICK(host->arena, outcome.value, "pub"));
    if (host->has_placeholders)
        map_set_text(report, "return", EVENT_TRIMMED);
    if (job->stored && master_runs)
        store(host, report);
    announce(host, job, "ret", report);
    return outcome;
}

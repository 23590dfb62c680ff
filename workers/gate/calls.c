/* Runner and wheel functions, each in a process of its own, for a caller whose rules allow it. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "modules/modules.h"
#include "modules/runner_job.h"
#include "store/pki/secrets.h"
#include "transport/client/publish.h"
#include "workers/common/permit.h"
#include "workers/gate/gate.h"

enum {
    MOST_WAITING_CALLS = 1024,
};

/* It outlasts its request, unless the caller waits. */
struct errand {
    struct arena *arena;
    const struct config *config;
    struct runner_job job;
    struct ipc_request *waiting; /* or NULL */
};

static struct value *receipt(struct arena *arena, const struct runner_job *job)
{
    struct value *answer = value_map(arena);

    map_set_text(answer, "tag", runner_job_tag(arena, job));
    map_set_text(answer, "jid", job->jid);
    return answer;
}

static struct value *run(void *context, struct arena *arena, struct error *err UNUSED)
{
    const struct errand *errand = context;
    struct host host = {arena, errand->config, &exec_registry, value_map(arena), value_map(arena)};
    struct value *answer = receipt(arena, &errand->job);

    operator_act_for(errand->job.user);
    if (errand->waiting)
        host.placeholder_mark = map_cstring(errand->waiting->body, "placeholder_mark");

    struct outcome outcome = runner_job_run(&host, &errand->job);
    struct value *data = runner_job_report(arena, &errand->job, &outcome);

    map_set_text(data, "_stamp", clock_stamp(arena));
    map_set(answer, "data", data);
    if (outcome.kind != OUTCOME_RETURNED)
        map_set_text(answer, "failure", outcome.cause);
    else if (outcome.outputter)
        map_set_text(answer, "outputter", outcome.outputter);
    return answer;
}

static void on_done(void *context, const struct value *answer, const char *failure)
{
    struct errand *errand = context;

    if (!answer)
        log_error("The job %s (%s) did not end: %s", errand->job.jid, errand->job.fun, failure);
    if (errand->waiting)
        ipc_relay(errand->waiting, answer, failure);
    arena_free(errand->arena);
}

static void start(struct petition *petition, const struct deed *deed)
{
    struct ipc_request *request = petition->request;
    struct gate *gate = petition->gate;
    struct arena *arena = arena_new();
    struct errand *errand = arena_alloc(arena, sizeof *errand);
    bool is_wheel = deed->kind == DEED_WHEEL;

    *errand = (struct errand){arena, gate->config,
                              .waiting = value_truthy(map_get(request->body, "waits")) ? request : NULL};
    errand->job =
        (struct runner_job){secrets_new_jid(arena, gate->config, 0),
                            arena_copy(arena, deed->fun->text),
                            value_copy(arena, deed->arguments),
                            arena_copy(arena, bytes_of(petition->caller.name)),
                            .stored = !is_wheel && (gate->config->runner_returns || !errand->waiting),
                            .is_wheel = is_wheel};
    log_info("The user %s called %s as the job %s", errand->job.user, errand->job.fun, errand->job.jid);
    if (!errand->waiting)
        ipc_reply(request, receipt(request->arena, &errand->job));
    lane_add(&gate->calls, TASK_UNLIMITED, run, on_done, errand);
}

/* Takes what master_call_describe makes. */
void calls_serve(struct petition *petition)
{
    const struct value *body = petition->request->body;
    struct deed deed = {value_is_text(map_get(body, "kind"), "wheel") ? DEED_WHEEL : DEED_RUNNER,
                        map_get(body, "fun"), map_get(body, "arg")};
    struct error err;

    if (!value_cstring(deed.fun) || !value_is(deed.arguments, VALUE_LIST))
        ipc_refuse(petition->request, "a call needs the name of one function, and a list of arguments");
    else if (!permit(petition->gate->config, &petition->caller, &deed, &err))
        gate_refuse(petition, err.text);
    else if (petition->gate->calls.waiting_count == MOST_WAITING_CALLS)
        gate_refuse(petition, "the master is busy: 1,024 runners are waiting");
    else
        start(petition, &deed);
}

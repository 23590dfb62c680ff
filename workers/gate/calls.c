/* Runner and wheel functions, each in a process of its own, for a caller whose rules allow it. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "modules/modules.h"
#include "modules/runner_job.h"
#include "store/pki/secrets.h"
#include "transport/client/publish.h"
#include "transport/rpc/gate.h"
#include "workers/common/permit.h"
#include "workers/gate/gate.h"

enum {
    MOST_WAITING_CALLS = 1024,
};

/* A runner or wheel call, which outlasts its request unless the caller waits. */
struct runner_call {
    struct arena *arena;
    const struct config *config;
    struct runner_job job;
    struct ipc_request *waiting;  /* or NULL */
    const char *placeholder_mark; /* of that request; or NULL */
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
    const struct runner_call *runner = context;
    struct host host =
        host_init((struct host_spec){.arena = arena, .config = runner->config, .functions = &exec_registry});
    struct value *answer = receipt(arena, &runner->job);

    operator_act_for(runner->job.user);
    host.placeholder_mark = runner->placeholder_mark;

    struct outcome outcome = runner_job_run(&host, &runner->job);
    struct value *data = runner_job_report(arena, &runner->job, &outcome);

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
    struct runner_call *runner = context;

    if (!answer)
        log_error("The job %s (%s) did not end: %s", runner->job.jid, runner->job.fun, failure);
    if (runner->waiting)
        ipc_relay(runner->waiting, answer, failure);
    arena_free(runner->arena);
}

static void start(struct gate_request *gate_request, const struct master_call *call,
                  const struct acl_request *asked)
{
    struct ipc_request *request = gate_request->ipc;
    struct gate *gate = gate_request->gate;
    struct arena *arena = arena_new();
    struct runner_call *runner = arena_alloc(arena, sizeof *runner);
    bool is_wheel = asked->kind == ACL_WHEEL;

    *runner = (struct runner_call){arena, gate->config, .waiting = call->waits ? request : NULL,
                                   .placeholder_mark = call->waits ? call->placeholder_mark : NULL};
    runner->job = (struct runner_job){secrets_new_jid(arena, gate->config, 0),
                                      arena_copy(arena, asked->fun->text),
                                      value_copy(arena, asked->arguments),
                                      arena_copy(arena, bytes_of(gate_request->caller.name)),
                                      .stored = !is_wheel && (gate->config->runner_returns || !call->waits),
                                      .is_wheel = is_wheel};
    log_info("The user %s called %s as the job %s", runner->job.user, runner->job.fun, runner->job.jid);
    if (!call->waits)
        ipc_reply(request, receipt(request->arena, &runner->job));
    task_queue_add(&gate->calls, TASK_UNLIMITED, run, on_done, runner);
}

void calls_serve(struct gate_request *gate_request)
{
    struct master_call call;

    if (!master_call_receive(gate_request->ipc, &call))
        return;

    struct acl_request asked = {strcmp(call.kind, "wheel") == 0 ? ACL_WHEEL : ACL_RUNNER, call.fun,
                                call.arguments};
    struct error err;

    if (!value_cstring(asked.fun))
        ipc_refuse(gate_request->ipc, "a call needs the name of one function, and a list of arguments");
    else if (!permit(gate_request->gate->config, &gate_request->caller, &asked, &err))
        gate_refuse(gate_request, &err);
    else if (gate_request->gate->calls.waiting_count == MOST_WAITING_CALLS)
        gate_refuse_as_busy(gate_request, "1,024 runners are waiting");
    else
        start(gate_request, &call, &asked);
}

/* Runs one runner function, on the master. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/call.h"
#include "cli/common/large_report.h"
#include "cli/common/login.h"
#include "cli/common/report.h"
#include "cli/common/steps.h"
#include "cluster/placeholder.h"
#include "common/registry/describe.h"
#include "modules/modules.h"
#include "modules/runner_job.h"
#include "store/jid.h"
#include "transport/client/gate.h"
#include "transport/client/publish.h"
#include "transport/io/task.h"

static const struct flag own_flags[] = {
    {"-t --timeout", "SECONDS", "How long a runner that publishes a job waits for the minions.", "timeout"},
    {"-d --doc --documentation", NULL, "Show the documentation of the function or module named, or of all."},
    {"--quiet", NULL, "Print no result."},
    {"--skip-grains", NULL, "Accepted for Salt's sake: brine-run detects no grains."},
    {"--async", NULL, "Print the job's id, and go on in the background. The job cache gets the result."},
    {"--jid", "JID", "The id of the job. The job cache gets the result."},
    {"--enable-profiling"},
    {"--profiling-path", "DIR"},
    {0},
};

static const struct program program = {
    "brine-run", "salt-run", "[FLAGS] FUNCTION [ARGUMENT...] [NAME=VALUE...]",
    "Run a runner function on the master.",
    (const struct flag *const[]){common_flags, own_flags, login_flags, argument_flags, output_flags, NULL}};

static void show_docs(const struct command *command, const struct report *report, struct host *host)
{
    struct arena *arena = command->arena;
    const struct value *names = registry_names(&runner_registry, host, arena);
    const char *wanted = command->words->count ? value_cstring(command->words->items[0]) : NULL;
    struct value *docs = value_map(arena);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_cstring(names->items[i]);

        if (!wanted || strcmp(name, wanted) == 0 ||
            bytes_starts_with(bytes_of(name), bytes_of(arena_printf(arena, "%s.", wanted))))
            map_set_text(docs, name,
                         describe_function(arena, name, registry_find(&runner_registry, host, name)));
    }
    if (!docs->count)
        command_fail(command, "there is no runner function or module '%s'", wanted);
    report_print_docs(report, docs);
}

static struct runner_job job_of(const struct command *command)
{
    const char *jid = command_text(command, "jid");

    if (jid && !jid_valid(bytes_of(jid)))
        command_misused(command, "'%s' is not a valid JID", jid);
    return (struct runner_job){
        jid ? jid : jid_new(command->arena, 0), value_cstring(command->words->items[0]),
        call_arguments(command, call_words(command, 1)), operator_name(command->arena),
        .stored = jid || command_has(command, "async") || command->config->runner_returns};
}

/* Only while the master runs, since nothing else would keep the result. */
static void go_into_background(const struct command *command, const char *jid)
{
    struct error err;

    if (!master_connected(command->arena, command->config, &err))
        command_fail(command, "%s", err.text);
    printf("Executed runner with job ID: %s\n", jid);
    fflush(stdout);
    if (daemon(1, 0) == -1)
        command_fail(command, "cannot go into the background: %s", strerror(errno));
}

static struct outcome run_here(const struct command *command, struct host *host, const struct runner_job *job)
{
    call_become_daemon_user(command);
    if (command_has(command, "async"))
        go_into_background(command, job->jid);
    else if (steps_are_wanted())
        host->show_step = steps_show;
    return runner_job_run(host, job);
}

static struct outcome run_at_gate(const struct command *command, const struct runner_job *job)
{
    struct master_call call = {"runner", value_text(command->arena, job->fun), job->arguments,
                               !command_has(command, "async")};
    struct error err;

    if (command_has(command, "jid") || command_has(command, "timeout"))
        command_misused(command, "only the master's operator can give --jid and --timeout");

    const struct value *answer = gate_call(command->arena, command->config, &call, TASK_UNLIMITED, &err);
    const struct value *data = map_get(answer, "data");

    if (!answer || map_get(answer, "failure"))
        command_fail(command, "%s", answer ? map_cstring(answer, "failure") : err.text);
    if (!call.waits) {
        printf("Executed runner with job ID: %s\n", map_cstring(answer, "jid"));
        command_exit(command, EXIT_SUCCESS);
    }
    return (struct outcome){OUTCOME_RETURNED, map_get(data, "return"),
                            (int)value_whole(map_get(data, "retcode"), 0),
                            .outputter = map_cstring(answer, "outputter")};
}

/* A runner can wrap its result, to name the outputter for it. */
static void show_result(const struct report *report, const struct host *host, const struct outcome *outcome)
{
    const struct value *data = map_get(outcome->value, "data");
    const char *named = data ? map_cstring(outcome->value, "outputter") : NULL;
    const struct value *shown = named && outcome->value->count == 2 ? data : outcome->value;
    const char *suggested = named ? named : outcome->outputter;

    if (host->has_placeholders)
        large_report_print(report, suggested, shown, outcome->retcode, host->placeholder_mark);
    else
        report_print(report, suggested, shown, outcome->retcode);
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);
    struct arena *arena = command->arena;

    map_set_text(command->overrides, "__cli", "salt-run");

    struct host host =
        host_init((struct host_spec){.arena = arena,
                                     .config = command_load_config(command, ROLE_MASTER, false),
                                     .functions = &exec_registry});
    struct report report = report_open(command);

    if (command_has(command, "doc") || !command->words->count) {
        show_docs(command, &report, &host);
        command_exit(command, EXIT_SUCCESS);
    }

    struct runner_job job = job_of(command);

    /* With these two, it is the job cache that is to get the result. */
    if (!command_has(command, "async") && !command_has(command, "jid") &&
        large_report_suits(&report, job.fun))
        host.placeholder_mark = placeholder_new_mark(arena);

    struct outcome outcome = login_if_wanted(command, TOKEN_USED_WITH_AUTH) ? run_at_gate(command, &job)
                                                                            : run_here(command, &host, &job);

    if (outcome.kind != OUTCOME_RETURNED)
        command_fail(command, "%s", outcome.cause);
    if (!command_has(command, "quiet"))
        show_result(&report, &host, &outcome);
    command_exit(command, outcome.retcode ? EXIT_FAILURE : EXIT_SUCCESS);
}

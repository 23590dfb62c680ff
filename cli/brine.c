/* Runs a function on minions. It links neither OpenSSL nor SQLite, whose loading would double its time. */
#include <signal.h>
#include <stdlib.h>

#include "cli/common/call.h"
#include "cli/publish/order.h"
#include "cli/publish/tally.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"

enum {
    EXIT_NO_MINIONS = 2,
    EXIT_INTERRUPTED = 128 + SIGINT,
};

static const struct flag own_flags[] = {
    {"-s --static", NULL, "Print all the results together, once they are in."},
    {"--async", NULL, "Print the job's id, and do not wait."},
    {"--preview-target", NULL, "List the minions that the target means, and run nothing."},
    {"-v --verbose", NULL, "Print the job's id first, and in the summary name the minions that failed."},
    {"--show-jid", NULL, "Print the job's id first.", "show_jid"},
    {"--summary", NULL, "End with a count of the minions that did and did not return.", "cli_summary"},
    {"--hide-timeout", NULL, "Do not name the minions that did not return. The exit status still tells."},
    {"-b --batch --batch-size", "SIZE"},
    {"--batch-wait", "SECONDS"},
    {"--batch-safe-limit", "COUNT"},
    {"--batch-safe-size", "SIZE"},
    {"--subset", "COUNT"},
    {"--failhard"},
    {"-p --progress"},
    {"--output-diff"},
    {"--config-dump"},
    {0},
};

static const struct program program = {
    "brine", "salt", "[FLAGS] TARGET FUNCTION [ARGUMENT...] [NAME=VALUE...]",
    "Run a function on the minions that the target names, and print their results.",
    (const struct flag *const[]){common_flags, target_flags, job_flags, own_flags, argument_flags,
                                 output_flags, NULL}};

struct run {
    struct ev_loop *loop;
    struct tally tally;
    struct job *job;
    const char *failure;
    bool interrupted;
};

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct run *run = owner;

    tally_add(&run->tally, reply);
}

static void on_finished(void *owner, const char *failure)
{
    struct run *run = owner;

    run->failure = failure ? arena_copy(run->tally.command->arena, bytes_of(failure)) : NULL;
    ev_break(run->loop, EVBREAK_ALL);
}

static void on_interrupt(struct ev_loop *loop, ev_signal *watcher, int events UNUSED)
{
    struct run *run = watcher->data;

    run->interrupted = true;
    ev_break(loop, EVBREAK_ALL);
}

static void show_jid(const struct command *command, const char *jid)
{
    if (command_has(command, "verbose")) {
        int width = printf("Executing job with jid %s", jid);

        printf("\n%.*s\n\n", width,
               "--------------------------------------------------------------------------------");
    } else if (command->config->show_jid) {
        printf("jid: %s\n", jid);
    }
    fflush(stdout);
}

static int wait_for_replies(struct run *run)
{
    const char *jid = job_jid(run->job);
    ev_signal interrupt;

    ev_signal_init(&interrupt, on_interrupt, SIGINT);
    interrupt.data = run;
    ev_signal_start(run->loop, &interrupt);
    show_jid(run->tally.command, jid);
    ev_run(run->loop, 0);
    ev_signal_stop(run->loop, &interrupt);

    bool all_succeeded = tally_finish(&run->tally);

    fflush(stdout);
    if (run->interrupted || run->failure) {
        fprintf(stderr,
                "\nNo longer waiting: %s.\nThe job goes on. To see its results, run:\n\nbrine-run "
                "jobs.lookup_jid %s\n",
                run->failure ? run->failure : "interrupted", jid);
        return run->interrupted ? EXIT_INTERRUPTED : EXIT_FAILURE;
    }
    if (!all_succeeded)
        fputs("ERROR: Minions returned with non-zero exit code\n", stderr);
    return all_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int preview(const struct tally *tally, const struct job_order *order)
{
    const struct command *command = tally->command;
    struct error err;
    const struct value *minions = master_resolve_target(command->arena, command->config, order, &err);

    if (!minions)
        command_fail(command, "%s", err.text);
    report_print(&tally->report, NULL, minions, 0);
    return EXIT_SUCCESS;
}

static int publish(struct run *run, const struct job_order *order)
{
    static const struct job_events events = {on_reply, on_finished};
    const struct command *command = run->tally.command;
    bool waits = !command_has(command, "async");
    struct error err;

    run->job = job_publish(run->loop, command->config, order, waits ? &events : NULL, run, &err);
    if (!run->job)
        command_fail(command, "%s", err.text);
    if (!job_jid(run->job)) {
        /* On standard error, so that a script that reads JSON gets only JSON. */
        fputs("No minions matched the target, so no job was published.\n", stderr);
        if (run->tally.report.outputter)
            report_print(&run->tally.report, NULL, value_map(command->arena), 0);
        return EXIT_NO_MINIONS;
    }
    if (waits)
        return wait_for_replies(run);
    printf("Executed command with job ID: %s\n", job_jid(run->job));
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);

    command_load_config(command, ROLE_MASTER, false);

    struct job_order order = order_from_command(command);
    struct run run = {loop_new(), tally_start(command, &order)};
    int status = command_has(command, "preview-target") ? preview(&run.tally, &order) : publish(&run, &order);

    job_free(run.job);
    ev_loop_destroy(run.loop);
    command_exit(command, status);
}

/* Runs a function on minions. It links neither OpenSSL nor SQLite, whose loading would double its time. */
#include <signal.h>
#include <stdlib.h>

#include "cli/common/call.h"
#include "cli/common/login.h"
#include "cli/common/steps.h"
#include "cli/publish/batch.h"
#include "cli/publish/order.h"
#include "cli/publish/tally.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"
#include "transport/ipc/ask.h"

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
    {"-p --progress", NULL, "Count the returns on standard error, and end with the summary.", "cli_summary"},
    {"--config-dump", NULL, "Print the master's configuration, and run nothing."},
    {0},
};

static const struct program program = {
    "brine", "salt", "[FLAGS] TARGET FUNCTION [ARGUMENT...] [NAME=VALUE...]",
    "Run a function on the minions that the target names, and print their results.",
    (const struct flag *const[]){common_flags, target_flags, job_flags, own_flags, batch_flags, login_flags,
                                 argument_flags, output_flags, NULL}};

struct job_display {
    struct ev_loop *loop;
    struct tally tally;
    struct job *job;
    const char *failure;
};

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct job_display *run = owner;

    tally_add(&run->tally, reply);
}

static void on_finished(void *owner, const struct error *failure)
{
    struct job_display *run = owner;

    run->failure = failure ? arena_copy(run->tally.command->arena, bytes_of(failure->text)) : NULL;
    ev_break(run->loop, EVBREAK_ALL);
}

static void on_interrupt(struct ev_loop *loop, ev_signal *watcher UNUSED, int events UNUSED)
{
    ev_break(loop, EVBREAK_ALL);
}

/* The loop does not run while the command waits for a busy master. Both calls are safe in a handler. */
static void interrupt_all(int number)
{
    ipc_interrupt();
    ev_feed_signal(number);
}

static int no_minions(const struct tally *tally)
{
    /* On standard error, so that a script that reads JSON gets only JSON. */
    fputs("No minions matched the target, so no job was published.\n", stderr);
    if (tally->report.outputter)
        report_print(&tally->report, NULL, value_map(tally->command->arena), 0);
    return EXIT_NO_MINIONS;
}

static int wait_for_replies(struct job_display *run)
{
    const char *jid = job_jid(run->job);

    run->tally.expected = job_minions(run->job)->count;
    tally_announce(&run->tally, jid);
    ev_run(run->loop, 0);
    steps_make_room();

    bool all_succeeded = tally_finish(&run->tally);

    fflush(stdout);
    if (ipc_is_interrupted() || run->failure) {
        fprintf(stderr,
                "\nNo longer waiting: %s.\nThe job goes on. To see its results, run:\n\nbrine-run "
                "jobs.lookup_jid %s\n",
                run->failure ? run->failure : "interrupted", jid);
        return EXIT_FAILURE;
    }
    if (all_succeeded && !run->tally.returned) {
        fputs("No minions matched the target, here or below a syndic.\n", stderr);
        return EXIT_NO_MINIONS;
    }
    if (!all_succeeded)
        fputs("ERROR: Minions returned with non-zero exit code\n", stderr);
    return all_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* As in Salt, a batch exits with the highest of its minions' codes. */
static int run_as_batch(struct job_display *run, const struct job_order *order, const char *size)
{
    if (command_has(run->tally.command, "async"))
        command_misused(run->tally.command, "Brine does not implement --async for a batch");
    if (!batch_show(run->loop, &run->tally, order, size))
        return no_minions(&run->tally);
    if (tally_finish(&run->tally))
        return EXIT_SUCCESS;
    return run->tally.highest_retcode % 256 ? run->tally.highest_retcode : EXIT_FAILURE;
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

static int publish(struct job_display *run, const struct job_order *order)
{
    static const struct job_events events = {on_reply, on_finished, steps_show};
    const struct command *command = run->tally.command;
    bool waits = !command_has(command, "async");
    struct error err;

    run->job = job_publish(run->loop, command->config, order, waits ? &events : NULL, run, &err);
    if (!run->job)
        command_fail(command, "%s", err.text);
    if (!job_jid(run->job))
        return no_minions(&run->tally);
    if (waits)
        return wait_for_replies(run);
    printf("Executed command with job ID: %s\n", job_jid(run->job));
    return EXIT_SUCCESS;
}

static int carry_out(struct job_display *run, struct job_order *order)
{
    const struct command *command = run->tally.command;

    if (command_has(command, "preview-target"))
        return preview(&run->tally, order);
    batch_choose_subset(command, order);

    const char *batch_size = batch_size_wanted(command, order);
    ev_signal interrupt;

    ev_signal_init(&interrupt, on_interrupt, SIGINT);
    ev_signal_start(run->loop, &interrupt);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt_all, .sa_flags = SA_RESTART}, NULL);

    int status = batch_size ? run_as_batch(run, order, batch_size) : publish(run, order);

    ev_signal_stop(run->loop, &interrupt);
    return ipc_is_interrupted() ? EXIT_INTERRUPTED : status;
}

static void ask_for_steps(const struct command *command, struct job_order *order)
{
    if (!bytes_starts_with(value_content(order->fun), BYTES("state.")) || command_has(command, "async") ||
        !steps_are_wanted())
        return;

    struct value *extras =
        order->extras ? value_copy(command->arena, order->extras) : value_map(command->arena);

    map_set(extras, JOB_WANTS_STEPS, value_bool(true));
    order->extras = extras;
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);

    command_load_config(command, ROLE_MASTER, false);
    if (command_has(command, "config-dump")) {
        struct report report = report_open(command);

        report_print(&report, "yaml", command->config->values, 0);
        command_exit(command, EXIT_SUCCESS);
    }

    login_if_wanted(command, TOKEN_ALWAYS_USED);

    struct job_order order = order_from_command(command);

    ask_for_steps(command, &order);

    struct job_display run = {loop_new(), tally_start(command, &order)};
    int status = carry_out(&run, &order);

    job_free(run.job);
    ev_loop_destroy(run.loop);
    command_exit(command, status);
}

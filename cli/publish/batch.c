#include "cli/publish/batch.h"

#include <stdlib.h>

#include "cli/common/steps.h"
#include "common/value/print.h"
#include "transport/client/batch.h"
#include "transport/client/publish.h"
#include "transport/ipc/ask.h"

#define USUAL_SAFE_SIZE "8"

const struct flag batch_flags[] = {
    {"-b --batch --batch-size", "SIZE", "Run on this many minions at a time, or this share of them: 10%."},
    {"--batch-wait", "SECONDS",
     "In a batch, wait this long after a minion returns before starting the next."},
    {"--batch-safe-limit", "COUNT", "Run as a batch if the target means this many minions or more."},
    {"--batch-safe-size", "SIZE", "The size of such a batch. Default: " USUAL_SAFE_SIZE "."},
    {"--failhard", NULL, "In a batch, start no more minions once one has failed."},
    {"--subset", "COUNT", "Run on only this many of the targeted minions, chosen at random."},
    {0},
};

static double flag_number(const struct command *command, const char *flag)
{
    const char *text = command_text(command, flag);
    char *end = NULL;
    double number = text ? strtod(text, &end) : 0;

    if (text && (end == text || *end || !(number >= 0 && number < INT32_MAX)))
        command_misused(command, "--%s takes a number, not '%s'", flag, text);
    return number;
}

static const struct value *resolve(const struct command *command, const struct job_order *order)
{
    struct error err;
    const struct value *minions = master_resolve_target(command->arena, command->config, order, &err);

    if (!minions)
        command_fail(command, "%s", err.text);
    return minions;
}

const char *batch_size_wanted(const struct command *command, const struct job_order *order)
{
    double limit = flag_number(command, "batch-safe-limit");

    if (command_has(command, "batch") || limit <= 1 || resolve(command, order)->count < limit)
        return command_text(command, "batch");
    fputs("The target means --batch-safe-limit minions or more, so this runs as a batch.\n", stderr);
    return command_has(command, "batch-safe-size") ? command_text(command, "batch-safe-size")
                                                   : USUAL_SAFE_SIZE;
}

void batch_choose_subset(const struct command *command, struct job_order *order)
{
    struct error err;

    if (command_has(command, "subset") &&
        !batch_narrow(command->arena, command->config, order, (size_t)flag_number(command, "subset"), &err))
        command_fail(command, "%s", err.text);
}

static void on_reply(void *owner, const struct job_reply *reply)
{
    tally_add(owner, reply);
}

static void on_targeted(void *owner, size_t count)
{
    struct tally *tally = owner;

    tally->expected = count;
}

static void on_started(void *owner, const struct value *minions, const char *jid)
{
    const struct tally *tally = owner;

    if (!tally->held && !tally->report.outputter)
        printf("\nExecuting run on %s\n\n", value_repr(tally->command->arena, minions));
    tally_announce(tally, jid);
}

static void on_stopped(void *owner UNUSED, const struct value *jids, size_t left)
{
    fflush(stdout);
    for (size_t i = 0; i < jids->count; i++)
        fprintf(stderr, "Still running; to see its results: brine-run jobs.lookup_jid %s\n",
                value_cstring(jids->items[i]));
    if (left)
        fprintf(stderr, "The batch was stopped before %zu of its minions.\n", left);
}

bool batch_show(struct ev_loop *loop, struct tally *tally, const struct job_order *order, const char *size)
{
    static const struct batch_events events = {on_reply, steps_show, on_targeted, on_started, on_stopped};
    const struct command *command = tally->command;
    struct batch_plan plan = {order, size, flag_number(command, "batch-wait"),
                              command_has(command, "failhard")};
    struct error err;

    if (!batch_size_is_valid(size))
        command_misused(command, "--batch takes a number, not '%s'", size);
    if (!batch_run(loop, command->config, &plan, &events, tally, &err) && !ipc_is_interrupted())
        command_fail(command, "%s", err.text);
    return tally->expected || ipc_is_interrupted();
}

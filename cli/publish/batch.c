#include "cli/publish/batch.h"

#include <bsd/sys/queue.h>
#include <math.h>
#include <stdlib.h>

#include "cli/common/steps.h"
#include "common/value/print.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"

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

/* The minions that were started together, as one job. */
struct slice {
    LIST_ENTRY(slice) link;
    struct batch *batch;
    struct job *job;
};

/* A place that a minion has left, and that --batch-wait keeps empty for a while. */
struct rest {
    LIST_ENTRY(rest) link;
    struct batch *batch;
    struct timer timer;
};

struct batch {
    struct ev_loop *loop;
    struct tally *tally;
    const struct job_order *order;
    const struct value *minions;
    size_t next;
    size_t free_places;
    double wait;
    bool halted;

    struct timer fill;
    LIST_HEAD(, slice) slices;
    LIST_HEAD(, rest) rests;
};

static double number_in(const struct command *command, const char *flag, const char *text, const char *suffix)
{
    char *end = NULL;
    double number = text ? strtod(text, &end) : 0;

    if (text && (end == text || !(number >= 0 && number < INT32_MAX) || (*end && strcmp(end, suffix) != 0)))
        command_misused(command, "--%s takes a number, not '%s'", flag, text);
    return number;
}

static double flag_number(const struct command *command, const char *flag)
{
    return number_in(command, flag, command_text(command, flag), "");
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

/* {minion: True} of those that match the target themselves, and are up. */
static const struct value *ping(const struct command *command, const struct job_order *order)
{
    struct arena *arena = command->arena;
    struct job_order question = {order->tgt,
                                 order->tgt_type,
                                 value_text(arena, "test.ping"),
                                 value_list(arena),
                                 MAP_PICK(arena, order->extras, "delimiter"),
                                 .timeout = order->timeout,
                                 .gives_up_at_timeout = true};
    struct error err;
    const struct value *answers = job_run_and_wait(arena, command->config, &question, NULL, &err);

    if (!answers)
        command_fail(command, "%s", err.text);
    return map_sorted(arena, answers);
}

void batch_choose_subset(const struct command *command, struct job_order *order)
{
    if (!command_has(command, "subset"))
        return;

    size_t wanted = (size_t)flag_number(command, "subset");
    struct value *minions = map_keys(command->arena, ping(command, order));

    while (minions->count > wanted)
        list_remove(minions, arc4random_uniform(minions->count));
    order->tgt = minions;
    order->tgt_type = "list";
}

static void free_place(struct batch *batch)
{
    batch->free_places++;
    timer_after(&batch->fill, 0);
}

static void on_rested(void *owner)
{
    struct rest *rest = owner;

    LIST_REMOVE(rest, link);
    free_place(rest->batch);
}

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct batch *batch = ((struct slice *)owner)->batch;
    struct rest *rest = arena_alloc(batch->tally->command->arena, sizeof *rest);

    tally_add(batch->tally, reply);
    batch->halted |= reply->retcode && command_has(batch->tally->command, "failhard");
    rest->batch = batch;
    LIST_INSERT_HEAD(&batch->rests, rest, link);
    timer_init(&rest->timer, batch->loop, on_rested, rest);
    timer_after(&rest->timer, batch->wait);
}

static void on_finished(void *owner, const char *failure)
{
    struct slice *slice = owner;

    if (failure)
        command_fail(slice->batch->tally->command, "the batch has stopped: %s", failure);
    LIST_REMOVE(slice, link);
    job_free(slice->job);
    timer_after(&slice->batch->fill, 0);
}

static void start_slice(struct batch *batch)
{
    static const struct job_events events = {on_reply, on_finished, steps_show};
    const struct command *command = batch->tally->command;
    struct slice *slice = arena_alloc(command->arena, sizeof *slice);
    struct value *minions = value_list(command->arena);
    struct job_order order = *batch->order;
    struct error err;

    for (; batch->free_places && batch->next < batch->minions->count; batch->free_places--)
        list_append(minions, batch->minions->items[batch->next++]);
    if (!batch->tally->held && !batch->tally->report.outputter)
        printf("\nExecuting run on %s\n\n", value_repr(command->arena, minions));
    order.tgt = minions;
    order.tgt_type = "list";
    slice->batch = batch;
    slice->job = job_publish(batch->loop, command->config, &order, &events, slice, &err);
    if (!slice->job || !job_jid(slice->job))
        command_fail(command, "the batch has stopped: %s",
                     slice->job ? "its minions' keys have gone" : err.text);
    tally_announce(batch->tally, job_jid(slice->job));
    LIST_INSERT_HEAD(&batch->slices, slice, link);
}

static void fill(void *owner)
{
    struct batch *batch = owner;
    bool more = !batch->halted && batch->next < batch->minions->count;

    if (more && batch->free_places)
        start_slice(batch);
    else if (!more && LIST_EMPTY(&batch->slices))
        ev_break(batch->loop, EVBREAK_ALL);
}

static void report_those_down(struct tally *tally, const struct value *targeted, const struct value *up)
{
    struct value *words = value_text(tally->command->arena, "Minion did not return. [Not connected]");

    for (size_t i = 0; i < targeted->count; i++) {
        if (!map_find(up, targeted->items[i]))
            tally_add(tally, &(struct job_reply){REPLY_NOT_CONNECTED, value_cstring(targeted->items[i]),
                                                 words, EXIT_FAILURE});
    }
}

static void wind_up(struct batch *batch)
{
    struct slice *slice;
    struct rest *rest;

    timer_stop(&batch->fill);
    LIST_FOREACH(rest, &batch->rests, link)
        timer_stop(&rest->timer);
    fflush(stdout);
    LIST_FOREACH(slice, &batch->slices, link) {
        fprintf(stderr, "Still running; to see its results: brine-run jobs.lookup_jid %s\n",
                job_jid(slice->job));
        job_free(slice->job);
    }
    if (batch->next < batch->minions->count)
        fprintf(stderr, "The batch was stopped before %zu of its minions.\n",
                batch->minions->count - batch->next);
}

bool batch_run(struct ev_loop *loop, struct tally *tally, const struct job_order *order, const char *size)
{
    const struct command *command = tally->command;
    double number = number_in(command, "batch", size, "%");
    struct batch batch = {loop, tally, order, .wait = flag_number(command, "batch-wait")};
    const struct value *targeted = resolve(command, order);

    if (!targeted->count)
        return false;

    const struct value *up = ping(command, order);

    report_those_down(tally, targeted, up);
    batch.minions = map_keys(command->arena, up);
    batch.free_places = (size_t)fmax(strchr(size, '%') ? number * batch.minions->count / 100 : number, 1);
    tally->expected = targeted->count;
    timer_init(&batch.fill, loop, fill, &batch);
    timer_after(&batch.fill, 0);
    ev_run(loop, 0);
    wind_up(&batch);
    return true;
}

/* A job's returns as one map, like LocalClient.cmd. The functions block. */
#include "common/value/merge.h"
#include "transport/client/job.h"
#include "transport/io/timer.h"

struct return_collector {
    struct ev_loop *loop;
    struct value *returns;
    struct value *retcodes;
    struct error *err;
};

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct return_collector *collector = owner;

    if (reply->kind == REPLY_RETURNED)
        map_set(collector->returns, reply->minion, value_copy(collector->returns->arena, reply->result));
    if (collector->retcodes)
        map_set_int(collector->retcodes, reply->minion, reply->retcode);
}

static void on_finished(void *owner, const struct error *failure)
{
    struct return_collector *collector = owner;

    if (failure) {
        *collector->err = *failure;
        collector->returns = NULL;
    }
    ev_break(collector->loop, EVBREAK_ONE);
}

struct value *job_run_and_wait(struct arena *arena, const struct config *config,
                               const struct job_order *order, struct value *retcodes, struct error *err)
{
    static const struct job_events events = {on_reply, on_finished};
    struct return_collector collector = {loop_new(), value_map(arena), retcodes, err};
    struct job *job = job_publish(collector.loop, config, order, &events, &collector, err);

    if (!job)
        collector.returns = NULL;
    else if (job_jid(job))
        ev_run(collector.loop, 0);
    job_free(job);
    ev_loop_destroy(collector.loop);
    return collector.returns;
}

struct value *job_ping(struct arena *arena, const struct config *config, const struct job_order *order,
                       struct value *asked, struct error *err)
{
    struct job_order question = {order->tgt,
                                 order->tgt_type,
                                 value_text(arena, "test.ping"),
                                 value_list(arena),
                                 MAP_PICK(arena, order->extras, "delimiter"),
                                 .timeout = order->timeout,
                                 .gives_up_at_timeout = true};
    struct value *retcodes = value_map(arena);
    const struct value *answers = job_run_and_wait(arena, config, &question, retcodes, err);

    if (asked)
        list_add_missing(asked, map_keys(arena, map_sorted(arena, retcodes)));
    return answers ? map_sorted(arena, answers) : NULL;
}

struct value *job_run_for_retcode(struct arena *arena, const struct config *config,
                                  const struct job_order *order, int *retcode, struct error *err)
{
    struct value *retcodes = value_map(arena);
    struct value *returns = job_run_and_wait(arena, config, order, retcodes, err);

    *retcode = !retcodes->count || job_highest_retcode(retcodes) != 0;
    return returns;
}

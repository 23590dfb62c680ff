#include "modules/states/salt/dispatch.h"

#include <bsd/stdlib.h>
#include <math.h>

#include "common/format/arguments.h"
#include "common/value/strlist.h"
#include "modules/common/saltutil/master.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"

struct step_dispatch {
    struct call *call;
    const struct config *config;
    struct ev_loop *loop;
    struct job_order order;
    struct value *waiting; /* the minions that have not been started, the next one last */
    size_t free_slots;     /* how many more may run at once */
    size_t open_jobs;
    struct value *replies;
    bool has_failed; /* then call->err says why */
};

static void free_job(void *job)
{
    job_free(job);
}

static void start_more(struct step_dispatch *dispatch);

static void on_reply(void *owner, const struct job_reply *reply)
{
    struct step_dispatch *dispatch = owner;
    struct call *call = dispatch->call;
    struct value *entry = map_within(dispatch->replies, reply->minion);

    map_set(entry, "ret", value_copy(call->arena, reply->result));
    map_set_int(entry, "retcode", reply->retcode);
    if (map_get(reply->load, "jid"))
        map_set(entry, "jid", value_copy(call->arena, map_get(reply->load, "jid")));
    if (reply->kind != REPLY_RETURNED)
        map_set(entry, "failed", value_bool(true));
    if (reply->retcode && (call_bool(call, "failhard") || dispatch->config->failhard) &&
        !strlist_has(strlist_from(call->arena, call_names(call, "fail_minions")), reply->minion))
        dispatch->waiting->count = 0;
    dispatch->free_slots++;
    start_more(dispatch);
}

static void on_finished(void *owner, const struct error *failure)
{
    struct step_dispatch *dispatch = owner;

    if (failure)
        dispatch->has_failed = !error_set(dispatch->call->err, "%s", failure->text);
    if (--dispatch->open_jobs == 0 || failure)
        ev_break(dispatch->loop, EVBREAK_ALL);
}

/* False if the target matches no minion. */
static bool publish(struct step_dispatch *dispatch, struct arena *jobs)
{
    static const struct job_events events = {on_reply, on_finished};
    struct job *job = job_publish(dispatch->loop, dispatch->config, &dispatch->order, &events, dispatch,
                                  dispatch->call->err);

    arena_defer(jobs, free_job, job);
    dispatch->has_failed |= !job;
    dispatch->open_jobs += job && job_jid(job);
    return !job || job_jid(job);
}

static void start_more(struct step_dispatch *dispatch)
{
    struct value *next = value_list(dispatch->call->arena);

    for (; dispatch->free_slots && dispatch->waiting->count && !dispatch->has_failed; dispatch->free_slots--)
        list_append(next, dispatch->waiting->items[--dispatch->waiting->count]);
    if (!next->count)
        return;
    dispatch->order.tgt = call_value(dispatch->call, "tgt");
    dispatch->order.tgt_type = call_cstring(dispatch->call, "tgt_type");
    job_order_narrow(dispatch->call->arena, dispatch->config, &dispatch->order, next);
    if (publish(dispatch, dispatch->waiting->arena))
        return;
    for (size_t i = 0; i < next->count; i++)
        on_reply(dispatch, &(struct job_reply){.minion = strlist_at(next, i),
                                               .kind = REPLY_NOT_CONNECTED,
                                               .retcode = 1,
                                               .result = value_text(next->arena, JOB_NOT_CONNECTED)});
}

static bool choose_minions(struct step_dispatch *dispatch)
{
    struct call *call = dispatch->call;
    struct value *all = master_resolve_expected(call->arena, dispatch->config, &dispatch->order, call->err);
    const char *size = call_cstring(call, "batch");
    char *rest = NULL;
    double number = size ? strtod(size, &rest) : INT32_MAX;

    if (!all)
        return false;
    if (!(number > 0 && number <= INT32_MAX) || (rest && *rest && !str_is(rest, "%")))
        return error_set(call->err, "batch must be a number of minions or a percentage, not %s", size);
    while (call_given(call, "subset") && all->count && all->count > call_int(call, "subset"))
        list_remove(all, arc4random_uniform(all->count));
    dispatch->free_slots = (size_t)ceil(str_is(rest, "%") ? number * all->count / 100 : number);
    for (size_t i = all->count; i-- > 0;)
        list_append(dispatch->waiting, all->items[i]);
    return true;
}

struct value *dispatch_job(struct call *call, const char *function, const struct value *args,
                           const struct value *kwargs)
{
    struct step_dispatch dispatch = {call, saltutil_master_config(call), .replies = value_map(call->arena)};

    if (!dispatch.config)
        return NULL;

    struct arena *jobs = arena_new();

    dispatch.loop = loop_new();
    dispatch.waiting = value_list(jobs);
    dispatch.order = (struct job_order){call_value(call, "tgt"),
                                        call_cstring(call, "tgt_type"),
                                        value_text(call->arena, function),
                                        arguments_join(call->arena, args, kwargs),
                                        CALL_PICK(call, "ret_config", "ret_kwargs"),
                                        call_cstring(call, "ret"),
                                        map_cstring(call->host->job, "user"),
                                        value_number(call_given(call, "timeout"), dispatch.config->timeout)};
    if (!call_given(call, "batch") && !call_given(call, "subset"))
        publish(&dispatch, jobs);
    else if (choose_minions(&dispatch))
        start_more(&dispatch);
    else
        dispatch.has_failed = true;
    if (dispatch.open_jobs)
        ev_run(dispatch.loop, 0);
    arena_free(jobs);
    ev_loop_destroy(dispatch.loop);
    return dispatch.has_failed ? NULL : map_sorted(call->arena, dispatch.replies);
}

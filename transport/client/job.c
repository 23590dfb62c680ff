#include "transport/client/job.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/pattern/glob.h"
#include "transport/client/gate.h"
#include "transport/client/job_syndics.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"
#include "transport/ipc/ask.h"
#include "transport/ipc/event.h"

/* The least time between two saltutil.find_job, however short the timeout. */
static const double SHORTEST_TIMEOUT = 1;
static const double RELISTEN_SECONDS = 0.2;
static const double BACKLOG_CHECK_SECONDS = 0.25;

struct expected_minion {
    const struct value *id;
    bool is_done;
    double awaited_until; /* it was not connected, and the master keeps the job for it until then; or 0 */
    bool still_running;   /* it has said so since it was last asked */
    bool missed_find_job; /* it was not connected then, or has started since */
};

struct job {
    struct arena *arena;
    struct ev_loop *loop;
    const struct config *config;
    const struct job_events *events;
    void *owner;
    struct job_order order; /* without its values, which were the caller's */
    const struct value *published;
    const char *jid;

    struct expected_minion *expected;
    struct value *positions; /* {id: its place in `expected`, or None for one that answered unasked} */
    size_t count;
    size_t capacity;
    size_t unsettled;

    struct event_listener *listener;
    struct timer relisten;
    struct timer review;
    double began;
    double deadline;
    const char *find_job_jid;    /* of the saltutil.find_job that is out, or NULL */
    size_t unconfirmed;          /* how many minions have yet to answer it */
    struct job_syndics *syndics; /* NULL without order_masters */
    bool is_for_one_id;          /* its target is a glob without a wildcard */
};

static struct expected_minion *find_expected(const struct job *job, struct bytes id)
{
    const struct value *position = map_get_bytes(job->positions, id);

    return value_is(position, VALUE_INT) ? &job->expected[position->integer] : NULL;
}

/* A minion that has returned already is not waited for. */
static void expect_all(struct job *job, const struct value *ids)
{
    if (job->count + ids->count > job->capacity) {
        job->capacity = 2 * job->count + ids->count;
        job->expected = xreallocarray(job->expected, job->capacity, sizeof *job->expected);
    }
    for (size_t i = 0; i < ids->count; i++) {
        if (!value_cstring(ids->items[i]) || map_find(job->positions, ids->items[i]))
            continue;

        const struct value *id = value_copy(job->arena, ids->items[i]);

        /* A saltutil.find_job that is already out did not go to this minion. */
        job->expected[job->count] = (struct expected_minion){id, .still_running = true};
        map_put(job->positions, id, value_int(job->arena, (int64_t)job->count++));
        job->unsettled++;
    }
}

static void mark_done(struct job *job, struct expected_minion *expected)
{
    expected->is_done = true;
    job->unsettled--;
    job->unconfirmed -= job->find_job_jid && !expected->still_running;
    if (!job->unsettled || (job->find_job_jid && !job->unconfirmed))
        timer_after(&job->review, 0);
}

int job_highest_retcode(const struct value *retcode)
{
    double highest = value_number(retcode, 0);

    for (size_t i = 0; (value_is(retcode, VALUE_MAP) || value_is(retcode, VALUE_LIST)) && i < retcode->count;
         i++) {
        double each =
            value_number(retcode->type == VALUE_MAP ? retcode->entries[i].value : retcode->items[i], 0);

        highest = fabs(each) > fabs(highest) ? each : highest;
    }
    return fabs(highest) < INT32_MAX ? (int)highest : 1;
}

/* The master's data on a minion may be stale, so an unexpected minion can return too. */
static void take_return(struct job *job, const struct value *id, const struct value *load)
{
    struct expected_minion *expected = find_expected(job, id->text);
    const struct value *result = map_get(load, "return");

    if (expected ? expected->is_done : map_find(job->positions, id) != NULL)
        return;
    if (expected)
        mark_done(job, expected);
    else
        map_put(job->positions, value_copy(job->arena, id), value_null());
    job->events->reply(job->owner,
                       &(struct job_reply){REPLY_RETURNED, id->text.data, result ? result : value_null(),
                                           job_highest_retcode(map_get(load, "retcode")),
                                           map_cstring(load, "out"), load, job->jid});
}

static void give_up_on(struct job *job, struct expected_minion *expected, enum reply_kind kind)
{
    struct arena *arena = arena_new();
    const struct value *words = value_text(arena, JOB_NOT_CONNECTED);

    if (kind == REPLY_NO_RESPONSE)
        words =
            value_printf(arena,
                         "Minion did not return. [No response]\nIf it is still at work, its result will be "
                         "stored when it ends. To see it then, run:\n\nbrine-run jobs.lookup_jid %s",
                         job->jid);
    mark_done(job, expected);
    job->events->reply(job->owner, &(struct job_reply){kind, expected->id->text.data, words, EXIT_FAILURE});
    arena_free(arena);
}

static struct value *unsettled_ids(const struct job *job, struct arena *arena)
{
    struct value *ids = value_list(arena);

    for (size_t i = 0; i < job->count; i++) {
        if (!job->expected[i].is_done)
            list_append(ids, job->expected[i].id);
    }
    return ids;
}

static const struct value *stored_returns(const struct job *job, struct arena *arena, const char *jid,
                                          const struct value *ids)
{
    struct value *load = value_map(arena);
    struct error err;

    map_set_text(load, "cmd", "stored_returns");
    map_set_text(load, "jid", jid);
    map_set(load, "minions", ids);
    return master_request(arena, job->config, load, &err);
}

/* Events can be missed, as when the bus restarts; the job cache has every return. */
static void catch_up(struct job *job)
{
    struct arena *arena = arena_new();
    const struct value *stored;

    while (job->unsettled &&
           value_truthy(stored = stored_returns(job, arena, job->jid, unsettled_ids(job, arena)))) {
        for (size_t i = 0; i < stored->count; i++)
            take_return(job, stored->entries[i].key, stored->entries[i].value);
        arena_reset(arena);
    }
    arena_free(arena);
}

static void take_return_event(struct job *job, struct arena *arena, const struct value *id,
                              const struct value *load)
{
    if (value_is_text(map_get(load, "return"), EVENT_TRIMMED)) {
        struct value *ids = value_list(arena);

        list_append(ids, id);

        const struct value *whole = map_find(stored_returns(job, arena, job->jid, ids), id);

        load = whole ? whole : load;
    }
    take_return(job, id, load);
}

static void take_answer(struct job *job, const struct value *id, const struct value *load)
{
    struct expected_minion *expected = find_expected(job, id->text);
    const struct value *found = map_get(load, "return");

    if (!expected || expected->is_done || expected->still_running || !value_is(found, VALUE_MAP) ||
        !found->count)
        return;
    expected->still_running = true;
    if (--job->unconfirmed == 0)
        timer_after(&job->review, 0);
}

static bool is_return_of(struct bytes tag, const char *jid, struct bytes *id)
{
    struct bytes start;

    return jid && bytes_starts_with(tag, BYTES("salt/job/")) &&
           bytes_cut(bytes_from(tag, strlen("salt/job/")), BYTES("/ret/"), &start, id) &&
           bytes_is(start, jid);
}

static bool is_step(const struct job *job, struct bytes tag)
{
    return job->events->step && job->jid && bytes_starts_with(tag, BYTES(JOB_STEP_TAG)) &&
           bytes_is(bytes_from(tag, strlen(JOB_STEP_TAG)), job->jid);
}

static void take_syndics_list(struct job *job, const struct value *syndic, const struct value *load)
{
    if (value_is(map_get(load, "minions"), VALUE_LIST))
        expect_all(job, map_get(load, "minions"));
    if (job_syndics_take_list(job->syndics, syndic, load))
        timer_after(&job->review, 0);
}

/* A question that reached a minion as it was stopping is never answered. */
static void note_start(struct job *job, struct bytes tag)
{
    struct bytes id;
    struct bytes rest;
    bool is_start = bytes_starts_with(tag, BYTES("salt/minion/")) &&
                    bytes_cut(bytes_from(tag, strlen("salt/minion/")), BYTES("/"), &id, &rest) &&
                    bytes_is(rest, "start");
    struct expected_minion *expected = is_start && job->find_job_jid ? find_expected(job, id) : NULL;

    if (expected)
        expected->missed_find_job = true;
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct job *job = owner;
    struct bytes id = {0};
    bool is_return = is_return_of(tag, job->jid, &id);
    bool is_list = job->syndics && job_syndics_is_list(tag, job->jid, &id);

    note_start(job, tag);
    if (!is_return && !is_list && !is_step(job, tag) && !is_return_of(tag, job->find_job_jid, &id))
        return;

    struct arena *arena = arena_new();
    struct error err;
    const struct value *load = msgpack_unpack(arena, data, &err);

    if (load && is_step(job, tag))
        job->events->step(map_cstring(load, "id"), map_get(load, "data"));
    else if (load && is_list)
        take_syndics_list(job, value_string(arena, id), load);
    else if (load && is_return)
        take_return_event(job, arena, value_string(arena, id), load);
    else if (load)
        take_answer(job, value_string(arena, id), load);
    arena_free(arena);
}

static void on_bus_closed(void *owner, const char *why UNUSED)
{
    struct job *job = owner;

    event_listener_free(job->listener);
    job->listener = NULL;
    timer_after(&job->relisten, RELISTEN_SECONDS);
}

static bool listen_to_bus(struct job *job, struct error *err)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};

    job->listener =
        (gate_is_entered() ? gate_follow : event_listener_new)(job->loop, job->config, &events, job, err);
    return job->listener != NULL;
}

static void relisten(void *owner)
{
    struct job *job = owner;
    struct error err;

    if (listen_to_bus(job, &err))
        catch_up(job);
    else
        timer_after(&job->relisten, RELISTEN_SECONDS);
}

/* Gives up on awaited minions that have not reconnected in time. Returns when the next is due. */
static double review_awaited(struct job *job)
{
    double now = clock_steady();
    struct arena *arena = arena_new();
    const struct value *connected = NULL;
    double next = INFINITY;
    struct error err;

    for (size_t i = 0; i < job->count; i++) {
        struct expected_minion *expected = &job->expected[i];

        if (!expected->is_done && expected->awaited_until > now)
            next = fmin(next, expected->awaited_until);
        if (expected->is_done || !expected->awaited_until || expected->awaited_until > now)
            continue;
        if (!connected)
            connected = master_connected(arena, job->config, &err);
        expected->awaited_until = 0;
        if (connected && !map_find(connected, expected->id))
            give_up_on(job, expected, REPLY_NOT_CONNECTED);
    }
    arena_free(arena);
    return next;
}

static bool publish_find_job(struct job *job, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *arg = value_list(arena);
    struct job_order question = {unsettled_ids(job, arena),   "list",
                                 value_text(arena, JOB_FIND), arg,
                                 .user = job->order.user,     .timeout = job->order.gather_timeout};

    list_append_text(arg, job->jid);

    const struct value *published = master_publish(arena, job->config, &question, err);
    const struct value *absent = map_get(published, "absent");

    for (size_t i = 0; i < job->count; i++)
        job->expected[i].still_running = job->expected[i].missed_find_job = false;
    for (size_t i = 0; absent && i < absent->count; i++) {
        struct expected_minion *expected = find_expected(job, absent->items[i]->text);

        if (expected)
            expected->missed_find_job = true;
    }
    job->find_job_jid = arena_copy(job->arena, value_content(map_get(published, "jid")));
    job->unconfirmed = job->unsettled;
    arena_free(arena);
    return published != NULL;
}

static bool is_silent(const struct job *job, const struct expected_minion *expected)
{
    return !expected->is_done && (job->order.gives_up_at_timeout || !expected->still_running);
}

static struct value *silent_ids(const struct job *job, struct arena *arena)
{
    struct value *ids = value_list(arena);

    for (size_t i = 0; i < job->count; i++) {
        if (is_silent(job, &job->expected[i]))
            list_append(ids, job->expected[i].id);
    }
    return ids;
}

/* An answer's event may have been missed, and a minion that was restarting has not heard the question. */
static void recheck_silent_minions(struct job *job, struct arena *arena, bool master_has_restarted)
{
    const struct value *answers = stored_returns(job, arena, job->find_job_jid, silent_ids(job, arena));
    struct error err;
    const struct value *connected = master_connected(arena, job->config, &err);

    for (size_t i = 0; answers && i < answers->count; i++)
        take_answer(job, answers->entries[i].key, answers->entries[i].value);
    for (struct expected_minion *each = job->expected; each < job->expected + job->count; each++) {
        if (is_silent(job, each) && !map_find(answers, each->id) &&
            (master_has_restarted || (each->missed_find_job && map_find(connected, each->id)))) {
            each->still_running = true;
            job->unconfirmed--;
        }
    }
}

/* Sets `is_behind` if the master has yet to store something that reached it within the round. */
static bool check_silent_minions(struct job *job, bool *is_behind, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *backlog = master_ask_for(arena, job->config, "backlog", err);
    double now = clock_steady();
    double uptime = value_number(map_get(backlog, "uptime"), 0);

    *is_behind = value_number(map_get(backlog, "oldest"), 0) > now - job->deadline;
    if (backlog && !*is_behind && job->find_job_jid)
        recheck_silent_minions(job, arena, uptime < fmin(now - job->began, job->config->publish_timeout));
    arena_free(arena);
    return backlog || ipc_was_refused(err);
}

static void drop_silent_minions(struct job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        if (is_silent(job, &job->expected[i]))
            give_up_on(job, &job->expected[i], REPLY_NO_RESPONSE);
    }
    job->find_job_jid = NULL;
}

/*
 * A listed id fails by name. For another target, only the syndic could name the minions, so it fails itself.
 */
static void report_unreached(struct job *job)
{
    const struct value *unreached = job->syndics->unreached;
    const struct value *sought = job->syndics->sought;
    size_t known = job->count;

    if (sought)
        expect_all(job, sought);
    for (size_t i = known; i < job->count; i++)
        give_up_on(job, &job->expected[i], REPLY_NOT_CONNECTED);
    if (job->order.only || (sought ? job->count == known : job->is_for_one_id && job->positions->count))
        return;
    for (size_t i = 0; i < unreached->count; i++) {
        struct job_reply reply = {REPLY_NOT_CONNECTED, value_cstring(unreached->entries[i].key),
                                  unreached->entries[i].value, EXIT_FAILURE};

        job->events->reply(job->owner, &reply);
    }
}

/*
 * A round is the wait for returns, or for the answers to a question. It goes on while the master is behind.
 */
static bool end_round(struct job *job, struct error *err)
{
    bool is_last_chance = job->find_job_jid || job->order.gives_up_at_timeout;
    bool is_behind = false;

    if (is_last_chance && (job->find_job_jid ? job->unconfirmed : job->unsettled) &&
        !check_silent_minions(job, &is_behind, err))
        return false;
    if (is_behind)
        return true;
    catch_up(job);
    if (ipc_is_interrupted())
        return error_set(err, "interrupted");
    review_awaited(job);
    if (is_last_chance) {
        drop_silent_minions(job);
        job->deadline = clock_steady() + fmax(job->order.timeout, SHORTEST_TIMEOUT);
    } else if (job->unsettled) {
        if (!publish_find_job(job, err))
            return false;
        job->deadline = clock_steady() + job->order.gather_timeout;
    }
    return true;
}

static void review(void *owner)
{
    struct job *job = owner;
    struct error err;

    if ((clock_steady() >= job->deadline || (job->find_job_jid && !job->unconfirmed)) &&
        !end_round(job, &err)) {
        job->events->finished(job->owner, &err);
        return;
    }

    double next_awaited = review_awaited(job);
    double now = clock_steady();
    double next_end = job->deadline > now ? job->deadline : now + BACKLOG_CHECK_SECONDS;

    if (job->unsettled) {
        timer_after(&job->review, fmin(next_end, next_awaited) - now);
        return;
    }
    if (job->syndics && now < job->syndics->due) {
        timer_after(&job->review, job->syndics->due - now);
        return;
    }
    if (job->syndics)
        report_unreached(job);
    timer_stop(&job->review);
    job->events->finished(job->owner, NULL);
}

static void begin_gathering(struct job *job)
{
    const struct value *minions = job_minions(job);
    const struct value *missing = map_get(job->published, "missing");
    const struct value *absent = map_get(job->published, "absent");
    const struct value *awaited = map_get(job->published, "awaited");
    double now = clock_steady();

    job->positions = value_map(job->arena);
    expect_all(job, minions);
    expect_all(job, missing);
    job->syndics = job_syndics_new(job->arena, job->config, job->published, job->order.only);
    job->began = now;
    job->deadline = now + job->order.timeout;
    for (size_t i = 0; i < awaited->count; i++)
        find_expected(job, awaited->entries[i].key->text)->awaited_until =
            now + awaited->entries[i].value->real;
    for (size_t i = 0; i < missing->count + absent->count; i++) {
        const struct value *id = i < missing->count ? missing->items[i] : absent->items[i - missing->count];

        find_expected(job, id->text)->awaited_until = now;
    }
    timer_after(&job->review, 0);
}

struct job *job_publish(struct ev_loop *loop, const struct config *config, const struct job_order *order,
                        const struct job_events *events, void *owner, struct error *err)
{
    struct arena *arena = arena_new();
    struct job *job = arena_alloc(arena, sizeof *job);
    struct error no_bus;

    *job = (struct job){arena, loop, config, events, owner};
    job->order = (struct job_order){.timeout = order->timeout,
                                    .gives_up_at_timeout = order->gives_up_at_timeout,
                                    .gather_timeout = order->gather_timeout > 0 ? order->gather_timeout
                                                                                : config->gather_job_timeout};
    job->order.user = order->user ? arena_copy(arena, bytes_of(order->user)) : NULL;
    job->order.only = order->only ? value_copy(arena, order->only) : NULL;
    job->is_for_one_id =
        strcmp(order->tgt_type, "glob") == 0 && !glob_has_wildcards(value_content(order->tgt));
    timer_init(&job->review, loop, review, job);
    timer_init(&job->relisten, loop, relisten, job);
    /* First, or a quick return would be missed. If the master is down, publishing says so better. */
    if (events && !listen_to_bus(job, &no_bus))
        timer_after(&job->relisten, 0);
    job->published = master_publish(arena, config, order, err);
    job->jid = map_cstring(job->published, "jid");
    if (events && job->jid)
        begin_gathering(job);
    if (job->published)
        return job;
    job_free(job);
    return NULL;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    if (job->loop) {
        timer_stop(&job->review);
        timer_stop(&job->relisten);
    }
    event_listener_free(job->listener);
    free(job->expected);
    arena_free(job->arena);
}

const char *job_jid(const struct job *job)
{
    return job->jid;
}

const struct value *job_minions(const struct job *job)
{
    return map_get(job->published, "minions");
}

#include "highstate/run.h"

#include <math.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "highstate/requisite.h"
#include "highstate/result.h"
#include "highstate/step.h"

enum {
    DEEPEST_PREREQ = 100,
    MICROS_PER_SECOND = 1000000,
};

struct run {
    struct session *session;
    struct value *results;
    size_t total;
    int64_t next_number;
    size_t prereq_depth;
};

/* How the states ended that one chunk needs in one way. */
struct tally {
    size_t count;
    size_t failed;
    size_t good;
    size_t changed;
};

struct standing {
    struct tally of[NEED_KINDS];
    struct value *failures; /* {"sls.id": True} */
    struct value *changed;  /* the watched states that changed */
};

static struct value *decide(struct run *run, const struct chunk *chunk);

/* What `chunk` would do if it ran now. */
static const struct value *predict(struct run *run, struct chunk *chunk)
{
    struct session *session = run->session;
    const struct config *config = session->host.config;
    struct value *options = value_map(session->arena);
    struct error err;

    if (chunk->prediction)
        return chunk->prediction;
    if (run->prereq_depth == DEEPEST_PREREQ)
        return result_new(session->arena, RESULT_FAILED, "prereq is nested more than %d deep",
                          DEEPEST_PREREQ);
    map_set(options, "test", value_bool(true));

    const struct config *dry = session_configure(session->arena, config, options, &err);

    if (!dry)
        return result_new(session->arena, RESULT_FAILED, "%s", err.text);
    session->host.config = dry;
    run->prereq_depth++;
    chunk->prediction = decide(run, chunk);
    run->prereq_depth--;
    session->host.config = config;
    return chunk->prediction;
}

static bool failure_spreads(enum need_kind kind)
{
    return kind == NEED_REQUIRE || kind == NEED_WATCH || kind == NEED_PREREQ || kind == NEED_PREREQUIRED;
}

static bool one_is_enough(enum need_kind kind)
{
    return kind == NEED_REQUIRE_ANY || kind == NEED_WATCH_ANY;
}

static void count_need(struct standing *standing, const struct need *need, const struct value *result)
{
    struct arena *arena = standing->changed->arena;
    struct tally *tally = &standing->of[need->kind];
    enum result_kind kind = result_kind(result);
    bool changed = need->kind == NEED_PREREQ ? kind == RESULT_PENDING
                                             : kind != RESULT_FAILED && result_has_changes(result);

    tally->count++;
    tally->failed += kind == RESULT_FAILED;
    tally->good += kind == RESULT_GOOD;
    tally->changed += changed;
    if (kind == RESULT_FAILED && (failure_spreads(need->kind) || one_is_enough(need->kind)))
        map_put(standing->failures, value_printf(arena, "%s.%s", need->chunk->sls, need->chunk->id),
                value_bool(true));
    if (changed && (need->kind == NEED_WATCH || need->kind == NEED_WATCH_ANY))
        list_insert(standing->changed, 0,
                    value_printf(arena, "%s: %s", need->chunk->module, need->chunk->id));
}

static bool is_blocked(const struct standing *standing)
{
    for (enum need_kind kind = 0; kind < NEED_KINDS; kind++) {
        const struct tally *tally = &standing->of[kind];

        if (tally->failed &&
            (failure_spreads(kind) || (one_is_enough(kind) && tally->failed == tally->count)))
            return true;
    }
    return false;
}

static bool all_good(const struct tally *tally)
{
    return tally->count && tally->good == tally->count;
}

static const char *reason_to_skip(const struct tally *of)
{
    if (of[NEED_PREREQ].count && !of[NEED_PREREQ].changed)
        return "No changes detected";
    if (all_good(&of[NEED_ONFAIL]) || all_good(&of[NEED_ONFAIL_ANY]) || of[NEED_ONFAIL_ALL].good)
        return "State was not run because onfail req did not change";
    if ((of[NEED_ONCHANGES].count || of[NEED_ONCHANGES_ANY].count) && !of[NEED_ONCHANGES].changed &&
        !of[NEED_ONCHANGES_ANY].changed)
        return "State was not run because none of the onchanges reqs changed";
    return NULL;
}

static struct value *blocked_result(struct arena *arena, const struct value *failures)
{
    struct buffer names = {0};

    for (size_t i = failures->count; i-- > 0;)
        buffer_printf(&names, "%s%s", failures->entries[i].key->text.data, i ? ", " : "");
    return result_new(arena, RESULT_FAILED, "One or more requisite failed: %s",
                      buffer_finish(&names, arena).data);
}

static struct value *decide(struct run *run, const struct chunk *chunk)
{
    struct arena *arena = run->session->arena;
    struct standing standing = {.failures = value_map(arena), .changed = value_list(arena)};

    for (const struct need *need = chunk->needs; need; need = need->next) {
        const struct value *result =
            need->kind == NEED_PREREQ ? predict(run, need->chunk) : need->chunk->result;

        /* A prediction comes before the state that asks for it has run. */
        if (result)
            count_need(&standing, need, result);
    }

    bool blocked = is_blocked(&standing);
    const char *reason = reason_to_skip(standing.of);

    if (!blocked && !reason)
        return step_run(run->session, chunk, standing.changed);

    struct value *result =
        blocked ? blocked_result(arena, standing.failures) : result_new(arena, RESULT_GOOD, "%s", reason);

    map_set(result, "__state_ran__", value_bool(false));
    return result;
}

static struct value *time_of_day(struct arena *arena)
{
    int64_t micros = clock_unix_micros();
    time_t seconds = micros / MICROS_PER_SECOND;
    struct tm parts = {0};

    localtime_r(&seconds, &parts);
    return value_printf(arena, "%02d:%02d:%02d.%06d", parts.tm_hour, parts.tm_min, parts.tm_sec,
                        (int)(micros % MICROS_PER_SECOND));
}

static void fire_event(const struct run *run, const struct chunk *chunk)
{
    struct host *host = &run->session->host;
    struct arena *arena = run->session->arena;
    const struct value *wish = map_get(chunk->low, "fire_event");
    const char *jid = map_cstring(host->job, "jid");
    struct error err;

    if (!host->uplink || !(value_truthy(wish) || (host->config->state_events && jid)))
        return;

    struct value *data = value_map(arena);
    struct value *args = value_list(arena);

    map_set(data, "ret", chunk->result);
    list_append(args, data);
    if (value_truthy(wish)) {
        list_append(args, value_printf(arena, "salt/state_result/%s/%s", host->config->id,
                                       value_is_string(wish) ? wish->text.data : chunk->name));
    } else {
        map_set_int(data, "len", (int64_t)run->total);
        list_append(args, value_printf(arena, "salt/job/%s/prog/%s/%s", jid, host->config->id,
                                       value_str(arena, map_get(chunk->result, "__run_num__"))));
    }
    if (!registry_call(host->functions, host, arena, "event.fire_master", args, NULL, &err))
        log_warning("The state %s fired no event: %s", chunk->id, err.text);
}

/* False if the run is to end here. */
static bool run_chunk(struct run *run, struct chunk *chunk)
{
    struct session *session = run->session;
    struct arena *arena = session->arena;
    const struct value *start_time = time_of_day(arena);
    double start = clock_steady();
    struct value *result = decide(run, chunk);
    const struct value *failhard = map_get(chunk->low, "failhard");
    struct error err;

    if (!map_get(result, "name"))
        map_set(result, "name", map_get(chunk->low, "name"));
    map_update(result, MAP_PICK(arena, chunk->low, "__sls__", "__id__"));
    map_set_int(result, "__run_num__", run->next_number++);
    map_set(result, "start_time", start_time);
    map_set(result, "duration",
            value_float(arena, round((clock_steady() - start) * MICROS_PER_SECOND) / 1000));
    map_set(run->results, chunk_tag(arena, chunk), result);
    chunk->result = result;
    fire_event(run, chunk);
    if (value_truthy(map_get(chunk->low, "reload_modules")) && session->states->custom)
        session->states->custom->forget();
    if (value_truthy(map_get(chunk->low, "reload_pillar")) && !session_fetch_pillar(session, &err))
        log_error("The state %s could not reload the pillar: %s", chunk->id, err.text);
    return result_kind(result) != RESULT_FAILED || session->host.config->test ||
           !(failhard ? value_truthy(failhard) : session->host.config->failhard);
}

/* The chunk that reacts for `chunk` at the end of the run, or NULL if nothing that it listens to changed. */
static struct chunk *listener_for(struct arena *arena, const struct chunk *chunk)
{
    struct value *changed = value_list(arena);

    for (const struct need *need = chunk->needs; need; need = need->next) {
        if (need->kind == NEED_LISTEN && result_has_changes(need->chunk->result))
            list_append(changed, value_printf(arena, "%s: %s", need->chunk->module, need->chunk->id));
    }
    if (!changed->count)
        return NULL;

    struct value *low = value_copy(arena, chunk->low);

    map_set_text(low, "sfun", chunk->function);
    map_set_text(low, "fun", "mod_watch");
    map_set(low, "__id__", value_printf(arena, "listener_%s", chunk->id));
    map_set(low, "__changed__", changed);
    return chunk_new(arena, low);
}

struct value *run_chunks(struct session *session, struct chunks chunks)
{
    struct run run = {session, value_map(session->arena), chunks.count};
    struct value *plan = value_list(session->arena);
    bool goes_on = true;

    for (size_t i = 0; i < chunks.count; i++)
        list_append(plan, chunks.items[i]->low);
    session->host.plan = plan;
    for (size_t i = 0; goes_on && i < chunks.count; i++)
        goes_on = run_chunk(&run, chunks.items[i]);
    for (size_t i = 0; goes_on && i < chunks.count; i++) {
        struct chunk *listener = listener_for(session->arena, chunks.items[i]);

        goes_on = !listener || run_chunk(&run, listener);
    }
    return run.results;
}

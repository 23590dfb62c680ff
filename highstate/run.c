#include "highstate/run.h"

#include <time.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "highstate/parallel.h"
#include "highstate/progress.h"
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
    bool has_failed_hard;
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

static struct value *decide(struct run *run, struct chunk *chunk);
static const struct value *result_of(struct run *run, struct chunk *chunk);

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

/* NULL if it goes on in parallel. */
static struct value *launch(struct run *run, struct chunk *chunk, const struct value *changed)
{
    struct session *session = run->session;
    struct error err;

    if (session->host.config->test || !value_truthy(map_get(chunk->low, "parallel")))
        return step_run(session, chunk, changed);
    chunk->parallel = parallel_start(session, chunk, changed, &err);
    return chunk->parallel ? NULL : result_new(session->arena, RESULT_FAILED, "%s", err.text);
}

static struct value *decide(struct run *run, struct chunk *chunk)
{
    struct arena *arena = run->session->arena;
    struct standing standing = {.failures = value_map(arena), .changed = value_list(arena)};

    for (const struct need *need = chunk->needs; need; need = need->next) {
        if (need->kind == NEED_LISTEN || need->kind == NEED_USE)
            continue;

        const struct value *result =
            need->kind == NEED_PREREQ ? predict(run, need->chunk) : result_of(run, need->chunk);

        /* A prediction comes before the state that asks for it has run. */
        if (result)
            count_need(&standing, need, result);
    }

    bool blocked = is_blocked(&standing);
    const char *reason = reason_to_skip(standing.of);

    if (!blocked && !reason)
        return launch(run, chunk, standing.changed);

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

/* A package may bring what a custom module looks for. */
static void reload(struct session *session, const struct chunk *chunk)
{
    const struct value *low = chunk->low;
    struct error err;

    if (session->states->custom && (value_truthy(map_get(low, "reload_modules")) ||
                                    (strcmp(chunk->module, "pkg") == 0 && result_has_changes(chunk->result))))
        session->states->custom->forget();
    if (value_truthy(map_get(low, "reload_grains"))) {
        struct value *grains = session->load_grains(session->arena, session->host.config, &err);

        if (grains)
            session->host.grains = grains;
        else
            log_error("The state %s could not reload the grains: %s", chunk->id, err.text);
    }
    if (value_truthy(map_get(low, "reload_pillar")) && !session_fetch_pillar(session, &err))
        log_error("The state %s could not reload the pillar: %s", chunk->id, err.text);
}

static void conclude(struct run *run, struct chunk *chunk, struct value *result)
{
    struct session *session = run->session;
    const struct config *config = session->host.config;
    const struct value *failhard = map_get(chunk->low, "failhard");

    if (!map_get(result, "name"))
        map_set(result, "name", map_get(chunk->low, "name"));
    if (value_truthy(map_get(chunk->low, "no_log")))
        result_mask(result);
    map_update(result, MAP_PICK(session->arena, chunk->low, "__sls__", "__id__"));
    map_update(result, chunk->stamp);
    map_set(run->results, chunk_tag(session->arena, chunk), result);
    chunk->result = result;
    progress_tell(session, chunk, map_get(chunk->stamp, "__run_num__")->integer, run->total);
    progress_fire_event(session, chunk, run->total);
    reload(session, chunk);
    if (result_kind(result) == RESULT_FAILED && !config->test &&
        (failhard ? value_truthy(failhard) : config->failhard))
        run->has_failed_hard = true;
}

/* NULL if it has not started. */
static const struct value *result_of(struct run *run, struct chunk *chunk)
{
    const struct parallel *parallel = chunk->parallel;

    chunk->parallel = NULL;
    if (parallel)
        conclude(run, chunk, parallel_finish(run->session, parallel));
    return chunk->result;
}

static void run_chunk(struct run *run, struct chunk *chunk)
{
    struct arena *arena = run->session->arena;
    double start = clock_steady();

    progress_tell(run->session, chunk, run->next_number, run->total);
    chunk->stamp = value_map(arena);
    map_set_int(chunk->stamp, "__run_num__", run->next_number++);
    map_set(chunk->stamp, "start_time", time_of_day(arena));

    struct value *result = decide(run, chunk);

    if (!result)
        return;
    result_set_duration(result, clock_steady() - start);
    conclude(run, chunk, result);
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
    map_remove(low, "parallel");
    return chunk_new(arena, low);
}

struct value *run_chunks(struct session *session, struct chunks chunks)
{
    struct run run = {session, value_map(session->arena), chunks.count};
    struct value *plan = value_list(session->arena);

    for (size_t i = 0; i < chunks.count; i++)
        list_append(plan, chunks.items[i]->low);
    session->host.plan = plan;
    for (size_t i = 0; !run.has_failed_hard && i < chunks.count; i++)
        run_chunk(&run, chunks.items[i]);
    for (size_t i = 0; i < chunks.count; i++)
        result_of(&run, chunks.items[i]);
    for (size_t i = 0; !run.has_failed_hard && i < chunks.count; i++) {
        struct chunk *listener = listener_for(session->arena, chunks.items[i]);

        if (listener)
            run_chunk(&run, listener);
    }
    return run.results;
}

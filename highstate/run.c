#include "highstate/run.h"

#include <time.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "common/value/redact.h"
#include "highstate/parallel.h"
#include "highstate/pause.h"
#include "highstate/progress.h"
#include "highstate/requisite_check.h"
#include "highstate/requisite_group.h"
#include "highstate/result.h"
#include "highstate/step.h"

enum {
    MICROS_PER_SECOND = 1000000,
};

struct chunk_run {
    struct session *session;
    struct value *results;
    size_t total;
    size_t started;
    int64_t next_number;
    bool has_failed_hard;
    /* Of the states with `parallel`. The latter wait for one of the former, or for state_max_parallel. */
    struct chunks running;
    struct chunks waiting;
};

static struct value *time_of_day(struct arena *arena)
{
    int64_t micros = clock_unix_micros();
    time_t seconds = micros / MICROS_PER_SECOND;
    struct tm parts = {0};

    localtime_r(&seconds, &parts);
    return value_printf(arena, "%02d:%02d:%02d.%06d", parts.tm_hour, parts.tm_min, parts.tm_sec,
                        (int)(micros % MICROS_PER_SECOND));
}

static bool reload(struct session *session, const struct chunk *chunk, struct error *err)
{
    const struct value *low = chunk->low;
    bool installs = chunk->module_flags & MODULE_INSTALLS_PACKAGES;

    if (session->states->custom &&
        (value_truthy(map_get(low, "reload_modules")) || value_truthy(map_get(low, "force_reload_modules")) ||
         (installs && result_has_changes(chunk->result))))
        session->states->custom->forget();
    if (value_truthy(map_get(low, "reload_grains"))) {
        struct value *grains = session->load_grains(session->arena, session->host.config, err);

        if (!grains)
            return error_prefix(err, "reload_grains");
        session->host.grains = grains;
    }
    return !value_truthy(map_get(low, "reload_pillar")) || session_reload_pillar(session, err) ||
           error_prefix(err, "reload_pillar");
}

/* The states that follow count on the new data, so without it none of them runs. */
static void reload_or_stop(struct chunk_run *run, const struct chunk *chunk, struct value *result)
{
    struct error err;

    if (reload(run->session, chunk, &err))
        return;
    log_error("The run stops after the state %s: %s", chunk->shown_id, err.text);
    map_set(result, "result", value_bool(false));
    map_set(result, "comment",
            value_printf(run->session->arena, "%s\nThe run stops here: %s",
                         value_str(run->session->arena, map_get(result, "comment")), err.text));
    run->has_failed_hard = true;
}

/* A custom state may list the results of states that it ran itself, each with its `low`. */
static void add_sub_states(struct chunk_run *run, const struct chunk *chunk, const struct value *listed)
{
    struct arena *arena = run->session->arena;

    for (size_t i = 0; value_is(listed, VALUE_LIST) && i < listed->count; i++) {
        struct value *low =
            MAP_PICK(arena, map_get(listed->items[i], "low"), "state", "__id__", "name", "fun");
        struct value *result = result_new(arena, RESULT_FAILED, "%s", "");

        map_update(result,
                   MAP_PICK(arena, chunk->result, "name", "__sls__", "__id__", "start_time", "duration"));
        map_update(result, MAP_PICK(arena, listed->items[i], "result", "comment", "changes", "start_time",
                                    "duration"));
        map_set_int(result, "__run_num__", run->next_number++);
        if (value_truthy(map_get(chunk->low, "no_log")))
            result_mask(result);
        result_redact(result);
        map_set(run->results, chunk_tag(arena, chunk_new(run->session, low)), result);
    }
}

static void conclude(struct chunk_run *run, struct chunk *chunk, struct value *result)
{
    struct session *session = run->session;
    const struct config *config = session->host.config;
    const struct value *failhard = map_get(chunk->low, "failhard");
    const struct value *sub_states = map_remove(result, "sub_state_run");

    if (!map_get(result, "name"))
        map_set(result, "name", map_get(chunk->low, "name"));
    if (value_truthy(map_get(chunk->low, "no_log")))
        result_mask(result);
    map_update(result, MAP_PICK(session->arena, chunk->low, "__sls__", "__id__"));
    if (chunk->shown_id != chunk->id)
        map_set_text(result, "__id__", chunk->shown_id);
    map_update(result, chunk->stamp);
    result_redact(result);
    if (map_remove(result, STEP_REACTED) && !chunk->parallel) /* Salt counts mod_watch as a step of its own */
        map_set_int(result, "__run_num__", run->next_number++);
    map_set(run->results, chunk_tag(session->arena, chunk), result);
    chunk->result = result;
    reload_or_stop(run, chunk, result);
    chunk->has_failed |= result_kind(result) == RESULT_FAILED;
    add_sub_states(run, chunk, sub_states);
    progress_tell(session, chunk, run->total);
    progress_fire_event(session, chunk, run->total);
    if (result_kind(result) == RESULT_FAILED && !config->test &&
        (failhard ? value_truthy(failhard) : config->failhard))
        run->has_failed_hard = true;
}

static bool is_parallel(const struct chunk_run *run, const struct chunk *chunk)
{
    return !run->session->host.config->test && value_truthy(map_get(chunk->low, "parallel"));
}

static void run_chunk(struct chunk_run *run, struct chunk *chunk)
{
    struct session *session = run->session;
    struct value *changed = value_list(session->arena);
    double start = clock_steady();
    struct error err;

    chunk->step = run->started++;
    chunk->stamp = value_map(session->arena);
    map_set_int(chunk->stamp, "__run_num__", run->next_number++);
    map_set(chunk->stamp, "start_time", time_of_day(session->arena));
    progress_tell(session, chunk, run->total);

    struct value *result = requisites_hold_back(session, chunk, changed);

    if (!result && is_parallel(run, chunk)) {
        chunk->parallel = parallel_start(session, chunk, changed, &err);
        if (chunk->parallel) {
            run->running.items[run->running.count++] = chunk;
            return;
        }
        result = result_new(session->arena, RESULT_FAILED, "%s", err.text);
    }
    if (!result)
        result = step_run(session, chunk, changed);
    result_set_duration(result, clock_steady() - start);
    conclude(run, chunk, result);
}

static struct chunk *take(struct chunks *chunks, size_t position)
{
    struct chunk *chunk = chunks->items[position];

    memmove(&chunks->items[position], &chunks->items[position + 1],
            (--chunks->count - position) * sizeof *chunks->items);
    return chunk;
}

static bool has_prereq(const struct chunk *chunk)
{
    return map_get(chunk->low, "__prerequiring__") != NULL;
}

static bool may_start(const struct chunk_run *run, const struct chunk *chunk)
{
    size_t most = run->session->host.config->state_max_parallel;

    for (const struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next) {
        if (requisite->group ? !requisite_group_has_finished(requisite->group)
                             : requisite_comes_first(requisite) && !requisite->chunk->result)
            return false;
    }
    return !is_parallel(run, chunk) || !most || run->running.count < most;
}

/* Takes the result of one parallel state, and starts those that waited for it. False if none has ended. */
static bool collect(struct chunk_run *run, bool waits)
{
    size_t ended = run->running.count ? parallel_first_ended(run->running, waits) : 0;

    if (ended == run->running.count)
        return false;

    struct chunk *chunk = take(&run->running, ended);

    conclude(run, chunk, parallel_finish(run->session, chunk->parallel));
    for (size_t i = 0; !run->has_failed_hard && i < run->waiting.count;) {
        if (may_start(run, run->waiting.items[i]))
            run_chunk(run, take(&run->waiting, i));
        else
            i++;
    }
    return true;
}

/*
 * A parallel state that cannot start yet holds up no other. A prediction is made with nothing else under way.
 */
static void take_turn(struct chunk_run *run, struct chunk *chunk)
{
    bool waits = !is_parallel(run, chunk);

    while (collect(run, has_prereq(chunk) || (waits && !may_start(run, chunk))))
        continue;
    if (run->has_failed_hard)
        return;
    if (run->running.count && !may_start(run, chunk))
        run->waiting.items[run->waiting.count++] = chunk;
    else
        run_chunk(run, chunk);
}

/* A chunk that calls another function of the same module, at the end of the run. */
static struct chunk *extra_chunk_of(const struct session *session, const struct chunk *chunk,
                                    const char *function, const char *prefix)
{
    struct arena *arena = session->arena;
    struct value *low = value_copy(arena, chunk->low);

    map_set_text(low, "sfun", chunk->function);
    map_set_text(low, "fun", function);
    map_set(low, "__id__", value_printf(arena, "%s_%s", prefix, chunk->shown_id));
    map_remove(low, "parallel");

    struct chunk *extra_chunk = chunk_new(session, low);

    extra_chunk->place = chunk->place;
    extra_chunk->repeated = chunk->repeated;
    extra_chunk->has_no_names = chunk->has_no_names;
    return extra_chunk;
}

/* The chunk that reacts for `chunk` at the end of the run, or NULL if nothing that it listens to changed. */
static struct chunk *listener_for(const struct session *session, const struct chunk *chunk)
{
    struct arena *arena = session->arena;
    struct value *changed = value_list(arena);

    for (const struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next) {
        if (requisite->kind == REQUISITE_LISTEN && result_has_changes(requisite->chunk->result) &&
            !value_truthy(map_get(requisite->chunk->result, "skip_req")))
            list_append(changed,
                        value_printf(arena, "%s: %s", requisite->chunk->module, requisite->chunk->shown_id));
    }
    if (!changed->count)
        return NULL;

    struct chunk *listener = extra_chunk_of(session, chunk, "mod_watch", "listener");

    map_set(listener->low, "__changed__", changed);
    return listener;
}

/* A module without mod_beacon may have an argument of its own by that name. */
static bool wants_beacon(struct session *session, const struct chunk *chunk)
{
    return value_truthy(map_get(chunk->low, "beacon")) && chunk->result && !chunk->has_failed &&
           registry_find(session->states, &session->host,
                         arena_printf(session->arena, "%s.mod_beacon", chunk->module));
}

/* A `listen_in` that names no state matters only once there is a change to tell it of. */
static void report_broken_listens(struct chunk_run *run, const struct chunk *chunk)
{
    struct arena *arena = run->session->arena;

    for (size_t i = 0; i < chunk->broken_listens->count; i++) {
        const struct value *broken = chunk->broken_listens->items[i];
        const char *module = map_cstring(broken, "module");
        const char *name =
            redact_pillar_values(arena, run->session->host.pillar, value_str(arena, map_get(broken, "name")));

        if (value_truthy(map_get(broken, "is_inverse")) && !result_has_changes(chunk->result))
            continue;

        struct value *result =
            result_new(arena, RESULT_FAILED, "Referenced state %s: %s does not exist", module, name);

        log_error("The state %s in SLS %s: %s", chunk->shown_id, chunk->sls, map_cstring(result, "comment"));
        map_set(result, "name", value_printf(arena, "listen_%s:%s", module, name));
        map_set_int(result, "__run_num__", run->next_number++);
        map_set(run->results,
                arena_printf(arena, "Listen_Error_|-listen_%s_|-listen_%s_|-Listen_Error", name, module),
                result);
    }
}

struct value *run_chunks(struct session *session, struct chunks chunks)
{
    struct chunk_run run = {session, value_map(session->arena), chunks.count,
                            .running = {arena_array(session->arena, chunks.count, sizeof *chunks.items)},
                            .waiting = {arena_array(session->arena, chunks.count, sizeof *chunks.items)}};
    struct value *lowstate = value_list(session->arena);

    /* That of the run around this one, or of the files from which one ID was chosen. */
    if (session->host.run.lowstate)
        list_extend(lowstate, session->host.run.lowstate);
    for (size_t i = 0; i < chunks.count; i++)
        list_append(lowstate, chunks.items[i]->low);
    session->host.run.lowstate = lowstate;
    for (size_t i = 0; !run.has_failed_hard && i < chunks.count; i++) {
        if (!pause_wait(&session->host, chunks.items[i]->id))
            break;
        take_turn(&run, chunks.items[i]);
    }
    while (collect(&run, true))
        continue;
    for (size_t i = 0; !run.has_failed_hard && i < chunks.count; i++) {
        struct chunk *listener = listener_for(session, chunks.items[i]);

        if (listener)
            run_chunk(&run, listener);
        report_broken_listens(&run, chunks.items[i]);
    }
    for (size_t i = 0; !run.has_failed_hard && i < chunks.count; i++) {
        if (!wants_beacon(session, chunks.items[i]))
            continue;

        struct chunk *beacon = extra_chunk_of(session, chunks.items[i], "mod_beacon", "beacon");

        map_remove(beacon->low, "check_cmd");
        run_chunk(&run, beacon);
    }
    return run.results;
}

bool run_has_failed(struct arena *arena, struct chunks chunks, const struct value *results)
{
    struct value *handled = value_map(arena);

    for (size_t i = 0; i < chunks.count; i++) {
        const struct chunk *handler = chunks.items[i];
        const struct value *stops = map_get(handler->low, "onfail_stop");

        for (const struct requisite *requisite = handler->requisites;
             stops && !value_truthy(stops) && requisite; requisite = requisite->next) {
            if (requisite->kind == REQUISITE_ONFAIL && handler->result)
                map_set(handled, chunk_tag(arena, requisite->chunk), value_bool(true));
        }
    }
    for (size_t i = 0; i < results->count; i++) {
        if (result_kind(results->entries[i].value) == RESULT_FAILED &&
            !map_find(handled, results->entries[i].key))
            return true;
    }
    return false;
}

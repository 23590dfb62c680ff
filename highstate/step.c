#include "highstate/step.h"

#include <bsd/stdlib.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/log.h"
#include "common/registry/limits.h"
#include "common/registry/module.h"
#include "common/registry/provider.h"
#include "common/value/print.h"
#include "highstate/arguments.h"
#include "highstate/condition.h"
#include "highstate/disabled.h"
#include "highstate/requisite.h"
#include "highstate/result.h"
#include "highstate/slot.h"

enum {
    DEFAULT_ATTEMPTS = 2,
    DEFAULT_INTERVAL = 30,
    LONGEST_WAIT = INT32_MAX,
};

static bool may_have_changed(const struct chunk *chunk, const struct value *result)
{
    return !result || result_kind(result) == RESULT_FAILED || result_has_changes(result) ||
           (chunk->module_flags & MODULE_HIDES_CHANGES);
}

/* The environment that the state's salt:// sources come from. `env` is the older name for `saltenv`. */
static void choose_saltenv(const struct session *session, const struct function *function, struct value *low)
{
    const struct value *own = map_get(low, "saltenv");

    if (value_is_none(own) && value_is_string(map_get(low, "env")) &&
        !arguments_declared(function, BYTES("env")))
        own = map_get(low, "env");
    if (session->host.config->lock_saltenv)
        map_remove(low, "saltenv");
    else if (!value_is_none(own))
        map_set_text(low, "__env__", value_str(session->arena, own));
}

static const struct function *find(struct session *session, const struct chunk *chunk, const char *name)
{
    return registry_find(session->states, &session->host,
                         arena_printf(session->arena, "%s.%s", chunk->module, name));
}

/* Before a module's first state, and before each further one until it returns True. */
static bool initialise(struct session *session, const struct chunk *chunk, const struct value *low,
                       struct error *err)
{
    if (map_get(session->initialised, chunk->module))
        return true;

    struct value *args = value_list(session->arena);

    list_append(args, low);

    const struct value *done =
        find(session, chunk, "mod_init")
            ? registry_call(session->states, &session->host, session->arena,
                            arena_printf(session->arena, "%s.mod_init", chunk->module), args, NULL, err)
            : value_bool(true);

    if (value_truthy(done))
        map_set(session->initialised, chunk->module, done);
    return done != NULL;
}

/* Why this minion does not run that function of the chunk's module, or NULL. */
static struct value *refusal(struct session *session, const struct chunk *chunk, const char *function_name)
{
    struct arena *arena = session->arena;
    struct host *host = &session->host;
    const char *name = arena_printf(arena, "%s.%s", chunk->module, function_name);
    const char *disabled = disabled_by(host, name);
    const char *provider = provider_other(host, bytes_of(chunk->module));
    const struct function *function = registry_find(session->states, host, name);
    struct registry built_in = registry_built_in(session->states);
    struct error err;

    if (disabled)
        return result_new(arena, RESULT_FAILED, "%s is disabled; state.enable '%s' lets it run again", name,
                          disabled);
    if (!limits_admit_state(host, name, &err))
        return result_new(arena, RESULT_FAILED, "State %s", err.text);
    if (!function)
        return result_new(arena, RESULT_FAILED, "State '%s' was not found in SLS '%s'\nReason: %s\n", name,
                          chunk->sls, registry_absence(session->states, host, arena, name));
    if (provider && function == registry_find(&built_in, host, name))
        return result_new(arena, RESULT_FAILED, "Brine's %s cannot work through the provider %s", name,
                          provider);
    return NULL;
}

static struct value *call_function(struct session *session, const struct chunk *chunk,
                                   const char *function_name, struct value *low)
{
    struct arena *arena = session->arena;
    const char *name = arena_printf(arena, "%s.%s", chunk->module, function_name);
    const struct function *function = registry_find(session->states, &session->host, name);
    struct value *keywords = value_map(arena);
    struct error err;

    if (!function)
        return refusal(session, chunk, function_name);
    if (session->mocks)
        return result_new(arena, RESULT_GOOD, "Not called, mocked");
    choose_saltenv(session, function, low);
    /* The older name of show_changes, under which trees still keep private keys out of a diff. */
    if (map_get(low, "show_diff") && !map_get(low, "show_changes") &&
        arguments_declared(function, BYTES("show_changes")))
        map_set(low, "show_changes", map_get(low, "show_diff"));
    for (size_t i = 0; i < low->count; i++) {
        struct bytes key = value_content(low->entries[i].key);
        bool is_for_beacon = chunk_is_for_beacon(key) && strcmp(function_name, "mod_beacon") != 0 &&
                             find(session, chunk, "mod_beacon");

        if ((!chunk_is_keyword(key) && !is_for_beacon) || arguments_declared(function, key))
            map_put(keywords, low->entries[i].key, low->entries[i].value);
    }
    session->host.run.low = low;
    if (!initialise(session, chunk, low, &err))
        return result_new(arena, RESULT_FAILED, "%s", err.text);

    struct value *result = registry_call(session->states, &session->host, arena, name, NULL, keywords, &err);

    if (!session->host.config->test && may_have_changed(chunk, result))
        session->host.run.cache = value_map(arena);
    /* The error starts with the function's name, which a report shows anyway. */
    return result ? result : result_new(arena, RESULT_FAILED, "%s", err.text + strlen(name) + strlen(": "));
}

/* file.managed runs the command itself, on the new content before it is in place. */
static bool runs_its_own_check(struct session *session, const struct chunk *chunk)
{
    const struct function *function = find(session, chunk, chunk->function);

    return function && arguments_declared(function, BYTES("check_cmd"));
}

/* A listener's function is mod_watch, but what holds back the state that it stands for holds it back too. */
static const char *written_function(const struct chunk *chunk)
{
    const char *function = map_cstring(chunk->low, "sfun");

    return function ? function : chunk->function;
}

static struct value *react(struct session *session, const struct chunk *chunk, struct value *low,
                           const struct value *changed)
{
    struct value *result = refusal(session, chunk, "mod_watch");

    if (!result)
        result = condition_global_holds_back(session, chunk->module, "mod_watch");
    if (result)
        return result;
    map_set_text(low, "sfun", chunk->function);
    map_set(low, "__changed__", changed);
    result = call_function(session, chunk, "mod_watch", low);
    map_set(result, STEP_REACTED, value_bool(true));
    return result;
}

/* A custom module with mod_run_check checks its states' conditions itself, as inside a container. */
static bool checks_own_conditions(struct session *session, const struct chunk *chunk)
{
    return (map_get(chunk->low, "onlyif") || map_get(chunk->low, "unless") ||
            map_get(chunk->low, "creates")) &&
           find(session, chunk, "mod_run_check");
}

static struct value *attempt(struct session *session, const struct chunk *chunk, const struct value *changed)
{
    struct error err;

    session->host.run.low = chunk->low;

    struct value *result =
        checks_own_conditions(session, chunk) ? NULL : condition_holds_back(session, chunk->low);

    for (size_t i = 0; !result && chunk->repeated && i < chunk->repeated->count; i++) {
        struct value *low = value_copy(session->arena, chunk->low);

        map_remove(low, "onlyif");
        map_remove(low, "unless");
        map_update(low, chunk->repeated->items[i]);
        result = condition_holds_back(session, low);
    }
    if (!result)
        result = condition_global_holds_back(session, chunk->module, written_function(chunk));
    if (result)
        return result;

    struct value *low = slots_fill_low(session, chunk->low, &err);

    if (!low)
        return result_new(session->arena, RESULT_FAILED, "Cannot fill a slot: %s", err.text);
    result = call_function(session, chunk, chunk->function, low);
    if (value_truthy(changed) && !result_has_changes(result) && result_kind(result) != RESULT_FAILED &&
        !value_truthy(map_get(result, "skip_watch")) && find(session, chunk, "mod_watch"))
        result = react(session, chunk, low, changed);
    if (!session->mocks && !runs_its_own_check(session, chunk))
        condition_check_result(session, low, result);
    map_set(result, "name", map_get(low, "name"));
    return result;
}

static double bounded_seconds(const struct value *retry, const char *key, double fallback)
{
    return fmin(fmax(value_number(map_get(retry, key), fallback), 0), LONGEST_WAIT);
}

static void pause_between_attempts(const struct value *retry)
{
    double seconds = bounded_seconds(retry, "interval", DEFAULT_INTERVAL) +
                     arc4random_uniform((uint32_t)bounded_seconds(retry, "splay", 0) + 1);
    struct timespec left = {(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};

    nanosleep(&left, NULL);
}

static struct value *attempt_until(struct session *session, const struct chunk *chunk,
                                   const struct value *changed)
{
    const struct value *retry = map_get(chunk->low, "retry");
    const struct value *until = map_get(retry, "until");
    bool retries = (value_truthy(retry) || value_is(retry, VALUE_MAP)) && !session->host.config->test;
    double attempts = retries ? value_number(map_get(retry, "attempts"), DEFAULT_ATTEMPTS) : 1;
    enum result_kind wanted = !until || value_truthy(until) ? RESULT_GOOD : RESULT_FAILED;
    struct value *result = attempt(session, chunk, changed);
    struct buffer history = {0};

    for (int64_t made = 1; (double)made < attempts && result_kind(result) != wanted; made++) {
        buffer_printf(&history,
                      "Attempt %lld: Returned a result of \"%s\", with the following comment: \"%s\"\n",
                      (long long)made, value_str(session->arena, map_get(result, "result")),
                      value_str(session->arena, map_get(result, "comment")));
        log_info("The state %s is tried again, as its retry says", chunk->shown_id);
        pause_between_attempts(retry);
        result = attempt(session, chunk, changed);
    }
    if (history.len) {
        print_str(&history, map_get(result, "comment"));
        map_set(result, "comment", value_from_buffer(session->arena, &history));
    }
    return result;
}

static struct value *run_under_umask(struct session *session, const struct chunk *chunk,
                                     const struct value *changed)
{
    const struct value *given = map_get(chunk->low, "umask");

    if (value_is_none(given))
        return attempt_until(session, chunk, changed);

    const char *digits = value_str(session->arena, given);
    char *end;
    unsigned long mask = strtoul(digits, &end, 8);

    if (!*digits || *end || mask > ALLPERMS)
        return result_new(session->arena, RESULT_FAILED, "Invalid umask: %s", digits);

    mode_t former = umask((mode_t)mask & ACCESSPERMS);
    struct value *result = attempt_until(session, chunk, changed);

    umask(former);
    return result;
}

/* The result of a state that must not run as it is written, or NULL. */
static struct value *check_arguments(struct session *session, const struct chunk *chunk)
{
    struct arena *arena = session->arena;
    struct state_arguments state = {session->states, find(session, chunk, written_function(chunk)),
                                    chunk->low};
    const struct chunk *unmet = requisite_unmet_misspelt(chunk);
    const struct chunk *failed = requisite_failed_replaced(chunk);

    for (size_t i = 0; i < chunk->low->count; i++) {
        const char *why = arguments_refusal(arena, &state, chunk->low->entries[i]);

        if (why)
            return result_new(arena, RESULT_FAILED, "Refused: %s", why);
    }
    if (failed)
        return result_new(arena, RESULT_FAILED, "One or more requisite failed: %s.%s", failed->sls,
                          failed->shown_id);
    if (unmet)
        return result_new(
            arena, RESULT_FAILED,
            "Refused: the argument 'requires' or 'required' would be dropped, and %s has not succeeded. "
            "Did you mean 'require'?",
            unmet->shown_id);
    if (chunk->has_bad_name && state.function->deletes && !state.function->deletes->when)
        return result_new(arena, RESULT_FAILED,
                          "Refused: the argument 'name' is not text, and this state deletes");
    return NULL;
}

struct value *step_run(struct session *session, const struct chunk *chunk, const struct value *changed)
{
    const struct value *outside = session->host.run.low;
    bool hides = value_truthy(map_get(chunk->low, "no_log"));
    bool was_muted = hides && log_mute(true);

    session->host.run.low = chunk->low;

    struct value *result = chunk->has_no_names
                               ? result_new(session->arena, RESULT_GOOD, "The list of names is empty")
                               : refusal(session, chunk, written_function(chunk));

    if (!result)
        result = check_arguments(session, chunk);
    if (!result)
        result = run_under_umask(session, chunk, changed);
    if (hides)
        log_mute(was_muted);
    session->host.run.low = outside;
    return result;
}

#include "highstate/step.h"

#include <bsd/stdlib.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/log.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "highstate/condition.h"
#include "highstate/result.h"
#include "highstate/slot.h"

enum {
    DEFAULT_ATTEMPTS = 2,
    DEFAULT_INTERVAL = 30,
    LONGEST_WAIT = INT32_MAX,
};

static bool declares(const struct function *function, struct bytes name)
{
    for (const struct param *param = function->params; param->name; param++) {
        if (bytes_is(name, param->name))
            return true;
    }
    return false;
}

/* Commands and modules can change the machine without saying so. */
static bool may_have_changed(const struct chunk *chunk, const struct value *result)
{
    return !result || result_kind(result) == RESULT_FAILED || result_has_changes(result) ||
           strcmp(chunk->module, "cmd") == 0 || strcmp(chunk->module, "module") == 0;
}

static struct value *call_function(struct session *session, const struct chunk *chunk,
                                   const char *function_name, const struct value *low)
{
    struct arena *arena = session->arena;
    const char *name = arena_printf(arena, "%s.%s", chunk->module, function_name);
    const struct function *function = registry_find(session->states, &session->host, name);
    struct value *keywords = value_map(arena);
    struct error err;

    if (session->host.config->whitelist_state_modules->count &&
        !list_contains(session->host.config->whitelist_state_modules, value_text(arena, chunk->module)))
        return result_new(arena, RESULT_FAILED,
                          "State '%s' is not available: whitelist_state_modules does not list %s", name,
                          chunk->module);
    if (!function)
        return result_new(arena, RESULT_FAILED,
                          "State '%s' was not found in SLS '%s'\nReason: '%s' is not available.\n", name,
                          chunk->sls, name);
    for (size_t i = 0; i < low->count; i++) {
        struct bytes key = value_content(low->entries[i].key);

        if (!chunk_is_keyword(key) || declares(function, key))
            map_put(keywords, low->entries[i].key, low->entries[i].value);
    }
    session->host.state = low;

    struct value *result = registry_call(session->states, &session->host, arena, name, NULL, keywords, &err);

    if (!session->host.config->test && may_have_changed(chunk, result))
        session->host.findings = value_map(arena);
    /* The error starts with the function's name, which a report shows anyway. */
    return result ? result : result_new(arena, RESULT_FAILED, "%s", err.text + strlen(name) + strlen(": "));
}

static const struct function *find(struct session *session, const struct chunk *chunk, const char *name)
{
    return registry_find(session->states, &session->host,
                         arena_printf(session->arena, "%s.%s", chunk->module, name));
}

/* file.managed runs the command itself, on the new content before it is in place. */
static bool runs_its_own_check(struct session *session, const struct chunk *chunk)
{
    const struct function *function = find(session, chunk, chunk->function);

    return function && declares(function, BYTES("check_cmd"));
}

static struct value *attempt(struct session *session, const struct chunk *chunk, struct value *low,
                             const struct value *changed)
{
    struct value *result = condition_holds_back(session, low);

    if (result)
        return result;
    result = call_function(session, chunk, chunk->function, low);
    if (value_truthy(changed) && !result_has_changes(result) && result_kind(result) != RESULT_FAILED &&
        find(session, chunk, "mod_watch")) {
        map_set_text(low, "sfun", chunk->function);
        map_set(low, "__changed__", changed);
        result = call_function(session, chunk, "mod_watch", low);
    }
    if (!runs_its_own_check(session, chunk))
        condition_check_result(session, low, result);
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

static struct value *attempt_until(struct session *session, const struct chunk *chunk, struct value *low,
                                   const struct value *changed)
{
    const struct value *retry = map_get(low, "retry");
    const struct value *until = map_get(retry, "until");
    bool retries = (value_truthy(retry) || value_is(retry, VALUE_MAP)) && !session->host.config->test;
    double attempts = retries ? value_number(map_get(retry, "attempts"), DEFAULT_ATTEMPTS) : 1;
    enum result_kind wanted = !until || value_truthy(until) ? RESULT_GOOD : RESULT_FAILED;
    struct value *result = attempt(session, chunk, low, changed);
    struct buffer history = {0};

    for (int64_t made = 1; (double)made < attempts && result_kind(result) != wanted; made++) {
        buffer_printf(&history,
                      "Attempt %lld: Returned a result of \"%s\", with the following comment: \"%s\"\n",
                      (long long)made, value_str(session->arena, map_get(result, "result")),
                      value_str(session->arena, map_get(result, "comment")));
        pause_between_attempts(retry);
        result = attempt(session, chunk, low, changed);
    }
    if (history.len) {
        print_str(&history, map_get(result, "comment"));
        map_set(result, "comment", value_from_buffer(session->arena, &history));
    }
    return result;
}

struct value *step_run(struct session *session, const struct chunk *chunk, const struct value *changed)
{
    struct error err;
    struct value *low = slots_fill(session, chunk->low, &err);

    if (!low)
        return result_new(session->arena, RESULT_FAILED, "Cannot fill a slot: %s", err.text);

    const struct value *mask = map_get(low, "umask");
    mode_t former_mask = value_is_none(mask)
                             ? 0
                             : umask((mode_t)strtol(value_str(session->arena, mask), NULL, 8) & ACCESSPERMS);
    bool hides = value_truthy(map_get(low, "no_log"));
    bool was_muted = hides && log_mute(true);
    struct value *result = attempt_until(session, chunk, low, changed);

    if (hides)
        log_mute(was_muted);
    if (!value_is_none(mask))
        umask(former_mask);
    map_set(result, "name", map_get(low, "name"));
    return result;
}

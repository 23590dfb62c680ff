/* The job cache. */
#include <time.h>

#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "common/value/redact.h"
#include "store/cluster/lookup.h"
#include "store/jid.h"
#include "transport/client/publish.h"

static void set_or(struct value *to, const char *name, const struct value *value,
                   const struct value *fallback)
{
    map_set(to, name, value ? value : fallback);
}

static struct value *describe(struct arena *arena, const char *jid, const struct value *job)
{
    struct value *shown = value_map(arena);

    set_or(shown, "Function", map_get(job, "fun"), value_text(arena, "unknown-function"));
    set_or(shown, "Arguments", redact_value_urls(arena, map_get(job, "arg")), value_list(arena));
    set_or(shown, "Target", map_get(job, "tgt"), value_text(arena, "unknown-target"));
    set_or(shown, "Target-type", map_get(job, "tgt_type"), value_text(arena, "list"));
    set_or(shown, "User", map_get(job, "user"), value_text(arena, "root"));
    if (map_get(job, "metadata"))
        map_set(shown, "Metadata", map_get(job, "metadata"));
    if (map_get(job, "minions"))
        map_set(shown, "Minions", map_get(job, "minions"));
    map_set_text(shown, "StartTime", jid_start_time(arena, jid));
    return shown;
}

/* What there is is still shown, since it is most wanted while a member is down. */
static void fail_unless_whole(struct call *call)
{
    if (lookup_reaches_all(call->arena, call->host->config, call->err))
        return;
    log_error("%s may lack jobs or results: %s", call->name, call->err->text);
    call->retcode = 1;
}

static struct value *describe_with_results(struct call *call, const char *jid)
{
    const struct value *job = lookup_job(call->arena, call->host->config, jid, call->err);
    if (!job)
        return NULL;

    struct value *shown = describe(call->arena, jid, job);

    if (!map_get(job, "minions") || map_get(job, "returns")->count < map_get(job, "minions")->count)
        fail_unless_whole(call);
    if (!map_get(job, "minions"))
        map_set_text(shown, "Error", "The job cache has no job with this id");
    map_set(shown, "Result", map_get(job, "returns"));
    return shown;
}

static struct value *under(struct arena *arena, const char *key, const struct value *value)
{
    struct value *map = value ? value_map(arena) : NULL;

    if (map)
        map_set(map, key, value);
    return map;
}

static struct value *jobs_print_job(struct call *call)
{
    const char *jid = call_cstring(call, "jid");

    return under(call->arena, jid, describe_with_results(call, jid));
}

static struct value *jobs_list_job(struct call *call)
{
    const struct value *shown = describe_with_results(call, call_cstring(call, "jid"));
    if (!shown)
        return NULL;

    struct value *all = under(call->arena, "jid", call_value(call, "jid"));

    map_update(all, shown);
    return all;
}

static struct value *with_outputter(struct arena *arena, const struct value *outputter, struct value *data)
{
    if (!value_truthy(outputter))
        return data;

    struct value *wrapped = under(arena, "outputter", outputter);

    map_set(wrapped, "data", data);
    return wrapped;
}

static struct value *jobs_lookup_jid(struct call *call)
{
    const struct value *shown = describe_with_results(call, call_cstring(call, "jid"));
    if (!shown)
        return NULL;

    const struct value *results = map_get(shown, "Result");
    const struct value *targeted = call_bool(call, "missing") ? map_get(shown, "Minions") : NULL;
    struct value *found = value_map(call->arena);

    for (size_t i = 0; call_bool(call, "returned") && i < results->count; i++)
        map_put(found, results->entries[i].key, map_get(results->entries[i].value, "return"));
    for (size_t i = 0; targeted && i < targeted->count; i++) {
        if (!map_find(results, targeted->items[i]))
            map_put(found, targeted->items[i], value_text(call->arena, "Minion did not return"));
    }
    return with_outputter(call->arena, results->count ? map_get(results->entries[0].value, "out") : NULL,
                          found);
}

static struct value *jobs_exit_success(struct call *call)
{
    const struct value *shown = describe_with_results(call, call_cstring(call, "jid"));
    if (!shown)
        return NULL;

    const struct value *results = map_get(shown, "Result");
    const struct value *targeted = map_get(shown, "Minions");
    struct value *succeeded = value_map(call->arena);

    for (size_t i = 0; targeted && i < targeted->count; i++)
        map_put(succeeded, targeted->items[i], value_bool(false));
    for (size_t i = 0; i < results->count; i++) {
        const struct value *result = results->entries[i].value;

        map_put(succeeded, results->entries[i].key,
                value_bool(value_truthy(map_get(result, "return")) &&
                           job_highest_retcode(map_get(result, "retcode")) == 0));
    }
    return succeeded;
}

/* Whether any of the names, or the one name, matches any of the globs, which commas or a list separate. */
static bool any_matches(struct arena *arena, const struct value *globs, const struct value *names)
{
    for (size_t i = 0; value_is(globs, VALUE_LIST) && i < globs->count; i++) {
        if (!value_is(globs->items[i], VALUE_LIST) && any_matches(arena, globs->items[i], names))
            return true;
    }
    for (size_t i = 0; value_is(names, VALUE_LIST) && i < names->count; i++) {
        if (!value_is(names->items[i], VALUE_LIST) && any_matches(arena, globs, names->items[i]))
            return true;
    }
    if (value_is(globs, VALUE_LIST) || !value_is_string(names))
        return false;
    for (struct bytes glob, rest = bytes_of(value_str(arena, globs)); rest.len;) {
        bytes_cut(rest, BYTES(","), &glob, &rest);
        if (glob_matches(bytes_trim(glob), names->text))
            return true;
    }
    return false;
}

struct search {
    const struct value *metadata;
    const struct value *function;
    const struct value *target;
    const char *earliest; /* as job ids */
    const char *latest;
};

static bool shares_an_entry(const struct value *wanted, const struct value *metadata)
{
    for (size_t i = 0; i < wanted->count; i++) {
        if (value_equal(map_find(metadata, wanted->entries[i].key), wanted->entries[i].value))
            return true;
    }
    return false;
}

static bool search_finds(struct arena *arena, const struct search *search, const char *jid,
                         const struct value *job)
{
    return (!search->metadata || shares_an_entry(search->metadata, map_get(job, "metadata"))) &&
           (!search->function || any_matches(arena, search->function, map_get(job, "fun"))) &&
           (!search->target || any_matches(arena, search->target, map_get(job, "tgt"))) &&
           (!search->earliest || strcmp(jid, search->earliest) >= 0) &&
           (!search->latest || strcmp(jid, search->latest) <= 0);
}

static struct value *search_jobs(struct call *call, const struct search *search)
{
    const struct value *all = lookup_all_jobs(call->arena, call->host->config, call->err);
    if (!all)
        return NULL;

    struct value *found = value_map(call->arena);

    fail_unless_whole(call);
    for (size_t i = 0; i < all->count; i++) {
        const char *jid = value_cstring(all->entries[i].key);

        if (search_finds(call->arena, search, jid, all->entries[i].value))
            map_set(found, jid, describe(call->arena, jid, all->entries[i].value));
    }
    return found;
}

static bool read_time(struct call *call, const char *name, const char **jid)
{
    static const char *const forms[] = {
        "%Y, %b %d %H:%M:%S", "%Y, %b %d %H:%M", "%Y, %b %d",      "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S",  "%Y-%m-%d %H:%M",  "%Y-%m-%dT%H:%M", "%Y-%m-%d",
    };
    const char *text = call_cstring(call, name);
    char digits[32];

    for (size_t i = 0; text && i < COUNT_OF(forms); i++) {
        struct tm parts = {0};
        const char *rest = strptime(text, forms[i], &parts);

        if (rest && (!*rest || *rest == '.')) {
            strftime(digits, sizeof digits, "%Y%m%d%H%M%S", &parts);
            *jid = arena_printf(call->arena, "%.20s",
                                arena_printf(call->arena, "%s%s000000", digits, *rest ? rest + 1 : ""));
            return true;
        }
    }
    return !text ||
           error_set(call->err, "%s must be a time in UTC, such as '2026-01-31 23:59', not '%s'", name, text);
}

static struct value *jobs_list_jobs(struct call *call)
{
    struct search search = {call_given(call, "search_metadata"), call_given(call, "search_function"),
                            call_given(call, "search_target")};
    bool ok = read_time(call, "start_time", &search.earliest) && read_time(call, "end_time", &search.latest);
    struct value *found = ok ? search_jobs(call, &search) : NULL;

    return found ? with_outputter(call->arena, call_given(call, "outputter"), found) : NULL;
}

static struct value *jobs_list_jobs_filter(struct call *call)
{
    const struct value *found = search_jobs(call, &(struct search){0});
    struct value *latest = value_list(call->arena);

    for (size_t i = found ? found->count : 0; i-- > 0 && latest->count < call_int(call, "count");) {
        struct value *job = found->entries[i].value;

        map_set(job, "JID", found->entries[i].key);
        if (!call_bool(call, "filter_find_job") ||
            !value_is_text(map_get(job, "Function"), "saltutil.find_job"))
            list_insert(latest, 0, job);
    }
    return found ? with_outputter(call->arena, call_given(call, "outputter"), latest) : NULL;
}

static struct value *jobs_last_run(struct call *call)
{
    struct search search = {call_given(call, "metadata"), call_given(call, "function"),
                            call_given(call, "target")};
    const struct value *found = search_jobs(call, &search);

    if (!found || !found->count)
        return found ? value_bool(false) : NULL;

    const char *jid = value_cstring(found->entries[found->count - 1].key);

    return under(call->arena, jid, describe_with_results(call, jid));
}

static bool note_running(struct call *call, struct value *active, const char *minion, const struct value *job)
{
    const char *jid = map_cstring(job, "jid");

    if (jid && !map_get(active, jid)) {
        const struct value *stored = describe_with_results(call, jid);
        struct value *shown = describe(call->arena, jid, job);

        if (!stored)
            return false;
        map_set(shown, "Running", value_list(call->arena));
        map_set(shown, "Returned", map_keys(call->arena, map_get(stored, "Result")));
        map_set(active, jid, shown);
    }
    if (jid && map_get(job, "pid"))
        list_append(map_get(map_get(active, jid), "Running"),
                    under(call->arena, minion, map_get(job, "pid")));
    return true;
}

/* Of minions that are connected, since a fleet nearly always has one that is switched off. */
static bool fail_unless_all_told(struct call *call, const struct value *retcodes)
{
    const struct value *connected = master_connected(call->arena, call->host->config, call->err);
    struct value *lacking = value_list(call->arena);

    for (size_t i = 0; connected && i < retcodes->count; i++) {
        if (value_truthy(retcodes->entries[i].value) && map_find(connected, retcodes->entries[i].key))
            list_append(lacking, retcodes->entries[i].key);
    }
    if (lacking->count) {
        log_error("%s may lack jobs: %s did not list theirs", call->name, value_str(call->arena, lacking));
        call->retcode = 1;
    }
    return connected != NULL;
}

static struct value *jobs_active(struct call *call)
{
    struct arena *arena = call->arena;
    struct job_order order = {value_text(arena, "*"),
                              "glob",
                              value_text(arena, "saltutil.running"),
                              value_list(arena),
                              .timeout = call->host->config->timeout,
                              .gives_up_at_timeout = true};
    struct value *retcodes = value_map(arena);
    const struct value *answers = job_run_and_wait(arena, call->host->config, &order, retcodes, call->err);
    struct value *active = value_map(arena);
    bool ok = answers && fail_unless_all_told(call, retcodes);

    for (size_t i = 0; ok && i < answers->count; i++) {
        const struct value *jobs = answers->entries[i].value;

        for (size_t each = 0; ok && value_is(jobs, VALUE_LIST) && each < jobs->count; each++)
            ok = note_running(call, active, value_cstring(answers->entries[i].key), jobs->items[each]);
    }
    return ok ? active : NULL;
}

#define JID REQUIRED("jid", PARAM_CSTRING)
#define OTHER_CACHE LACKING("ext_source", "None")
#define PROGRESS LACKING("display_progress", "False")

static const struct function functions[] = {
    {"active", jobs_active, PARAMS(PROGRESS), "Ask the minions which jobs they are running."},
    {"exit_success", jobs_exit_success, PARAMS(JID, OTHER_CACHE),
     "Say of each of a job's minions whether it succeeded."},
    {"last_run", jobs_last_run,
     PARAMS(OTHER_CACHE, LACKING("outputter", "None"), OPTIONAL("metadata", PARAM_MAP, "None"),
            OPTIONAL("function", PARAM_ANY, "None"), OPTIONAL("target", PARAM_ANY, "None"), PROGRESS),
     "Show the latest job that matches, with its results."},
    {"list_job", jobs_list_job, PARAMS(JID, OTHER_CACHE, PROGRESS), "Show one job, with its results."},
    {"list_jobs", jobs_list_jobs,
     PARAMS(OTHER_CACHE, OPTIONAL("outputter", PARAM_CSTRING, "None"),
            OPTIONAL("search_metadata", PARAM_MAP, "None"), OPTIONAL("search_function", PARAM_ANY, "None"),
            OPTIONAL("search_target", PARAM_ANY, "None"), OPTIONAL("start_time", PARAM_CSTRING, "None"),
            OPTIONAL("end_time", PARAM_CSTRING, "None"), PROGRESS),
     "List the stored jobs, or those that match."},
    {"list_jobs_filter", jobs_list_jobs_filter,
     PARAMS(REQUIRED("count", PARAM_INT), OPTIONAL("filter_find_job", PARAM_BOOL, "True"), OTHER_CACHE,
            OPTIONAL("outputter", PARAM_CSTRING, "None"), PROGRESS),
     "List the latest jobs."},
    {"lookup_jid", jobs_lookup_jid,
     PARAMS(JID, OTHER_CACHE, OPTIONAL("returned", PARAM_BOOL, "True"),
            OPTIONAL("missing", PARAM_BOOL, "False"), PROGRESS),
     "Show a job's results; with missing=True, also the minions that have not returned."},
    {"print_job", jobs_print_job, PARAMS(JID, OTHER_CACHE), "Show one job, with its results, under its id."},
    {0},
};

const struct module runner_jobs = {"jobs", functions};

/* The runner module jobs: the job cache. */
#include <time.h>

#include "cluster/lookup.h"
#include "cluster/placeholder.h"
#include "common/base/log.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "common/value/redact.h"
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
    if (map_get(job, JOBS_DAMAGED))
        map_set(shown, "Error", map_get(job, JOBS_DAMAGED));
    if (map_get(job, "metadata"))
        map_set(shown, "Metadata", map_get(job, "metadata"));
    if (map_get(job, "minions"))
        map_set(shown, "Minions", map_get(job, "minions"));
    map_set_text(shown, "StartTime", jid_start_time(arena, jid));
    return shown;
}

/* A partial result is still shown, since it is most wanted while a member is down. */
static void fail_unless_whole(struct call *call)
{
    if (lookup_reaches_all(call->arena, call->host->config, call->err))
        return;
    log_error("%s may lack jobs or results: %s", call->name, call->err->text);
    call->retcode = 1;
}

/* Takes a map of jobs, or of results. */
static void fail_if_damaged(struct call *call, const struct value *stored)
{
    const struct value *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < stored->count; i++) {
        const struct value *why = map_get(stored->entries[i].value, JOBS_DAMAGED);

        first = first ? first : why;
        count += why != NULL;
    }
    if (!first)
        return;
    log_error("%s cannot read %zu of %zu: %s", call->name, count, (size_t)stored->count,
              value_content(first).data);
    call->retcode = 1;
}

static void outlines_to_placeholders(struct call *call, const char *jid, const struct value *results)
{
    for (size_t i = 0; i < results->count; i++) {
        struct entry result = results->entries[i];

        if (!map_remove(result.value, JOBS_OUTLINE))
            continue;
        map_set(result.value, "return",
                placeholder_new(call->arena, call->host->placeholder_mark, jid, value_cstring(result.key)));
        call->host->has_placeholders = true;
    }
}

static struct value *describe_with_results(struct call *call, const char *jid, enum job_detail detail)
{
    if (detail == JOB_WITH_RESULTS && call->host->placeholder_mark && call->host->call_depth == 1)
        detail = JOB_WITH_FIRST_RESULTS;

    const struct value *job = lookup_job(call->arena, call->host->config, jid, detail, call->err);
    if (!job)
        return NULL;
    if (detail == JOB_WITH_FIRST_RESULTS)
        outlines_to_placeholders(call, jid, map_get(job, "returns"));

    struct value *shown = describe(call->arena, jid, job);

    if (!map_get(job, "minions") || map_get(job, "returns")->count < map_get(job, "minions")->count)
        fail_unless_whole(call);
    fail_if_damaged(call, map_get(job, "returns"));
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

    return under(call->arena, jid, describe_with_results(call, jid, JOB_WITH_RESULTS));
}

static struct value *jobs_list_job(struct call *call)
{
    const struct value *shown = describe_with_results(call, call_cstring(call, "jid"), JOB_WITH_RESULTS);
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
    const struct value *shown = describe_with_results(
        call, call_cstring(call, "jid"), call_bool(call, "returned") ? JOB_WITH_RESULTS : JOB_WITH_OUTLINES);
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
    const struct value *shown = describe_with_results(call, call_cstring(call, "jid"), JOB_WITH_OUTLINES);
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

/* {jid: description}, oldest first. */
static struct value *search_jobs(struct call *call, const struct job_search *search)
{
    struct value *found = lookup_jobs(call->arena, call->host->config, search, call->err);
    if (!found)
        return NULL;

    fail_unless_whole(call);
    fail_if_damaged(call, found);
    for (size_t i = 0; i < found->count; i++)
        found->entries[i].value =
            describe(call->arena, found->entries[i].key->text.data, found->entries[i].value);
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
    struct job_search search = {call_given(call, "search_metadata"), call_given(call, "search_function"),
                                call_given(call, "search_target"), .count = INT64_MAX};
    bool ok = read_time(call, "start_time", &search.earliest) && read_time(call, "end_time", &search.latest);
    struct value *found = ok ? search_jobs(call, &search) : NULL;

    return found ? with_outputter(call->arena, call_given(call, "outputter"), found) : NULL;
}

static struct value *jobs_list_jobs_filter(struct call *call)
{
    int64_t count = call_int(call, "count");
    const struct value *found =
        search_jobs(call, &(struct job_search){.skips_find_job = call_bool(call, "filter_find_job"),
                                               .count = count > 0 ? count : 0});
    if (!found)
        return NULL;

    for (size_t i = 0; i < found->count; i++)
        map_set(found->entries[i].value, "JID", found->entries[i].key);
    return with_outputter(call->arena, call_given(call, "outputter"), map_values(call->arena, found));
}

static struct value *jobs_last_run(struct call *call)
{
    struct job_search search = {call_given(call, "metadata"), call_given(call, "function"),
                                call_given(call, "target"), .count = 1};
    const struct value *found = search_jobs(call, &search);

    if (!found || !found->count)
        return found ? value_bool(false) : NULL;

    const char *jid = found->entries[found->count - 1].key->text.data;

    return under(call->arena, jid, describe_with_results(call, jid, JOB_WITH_RESULTS));
}

static bool note_running(struct call *call, struct value *active, const char *minion, const struct value *job)
{
    const char *jid = map_cstring(job, "jid");

    if (jid && !map_get(active, jid)) {
        const struct value *stored = describe_with_results(call, jid, JOB_WITH_IDS);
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

/* Only connected minions count, since a fleet nearly always has a minion that is switched off. */
static bool check_all_answered(struct call *call, const struct value *retcodes)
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
    bool ok = answers && check_all_answered(call, retcodes);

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

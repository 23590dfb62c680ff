/* The execution module schedule: the minion's schedule, which its scheduler worker keeps. */
#include "common/value/print.h"
#include "modules/common/scheduler.h"

/* What schedule.list shows of a job. */
static const char *const job_keys[] = {"function",
                                       "args",
                                       "kwargs",
                                       "seconds",
                                       "minutes",
                                       "hours",
                                       "days",
                                       "when",
                                       "cron",
                                       "once",
                                       "once_fmt",
                                       "splay",
                                       "range",
                                       "skip_during_range",
                                       "after",
                                       "until",
                                       "run_on_start",
                                       "maxrunning",
                                       "return_job",
                                       "metadata",
                                       "name",
                                       "enabled",
                                       "jid_include",
                                       "returner",
                                       "return_config",
                                       "return_kwargs",
                                       "run_after_skip_range",
                                       NULL};

static bool is_enabled(const struct value *settings)
{
    return !map_get(settings, "enabled") || value_truthy(map_get(settings, "enabled"));
}

static bool is_job(const struct value *entry)
{
    return map_get(entry, "function") || map_get(entry, "func") || map_get(entry, "fun");
}

static struct value *shown_job(struct arena *arena, const struct value *name, const struct value *job)
{
    struct value *shown = value_map(arena);

    map_set(shown, "name", name);
    for (const char *const *key = job_keys; *key; key++) {
        if (!value_is_none(map_get(job, *key)))
            map_set(shown, *key, map_get(job, *key));
    }
    map_set(shown, "enabled", value_bool(is_enabled(job)));
    return shown;
}

static struct value *schedule_list(struct call *call)
{
    const struct value *where = call_value(call, "where");
    const struct value *described = scheduler_describe(call);
    const struct value *entries = map_get(described, value_is_text(where, "opts")     ? "own"
                                                     : value_is_text(where, "pillar") ? "pillar"
                                                                                      : "all");
    struct value *listed = value_map(call->arena);
    bool as_yaml = call_bool(call, "return_yaml");

    if (!entries)
        return NULL;
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = &entries->entries[i];
        struct value *shown =
            is_job(entry->value) ? shown_job(call->arena, entry->key, entry->value) : entry->value;

        if (as_yaml && is_job(entry->value))
            map_set(shown, "saved", value_bool(map_find(map_get(described, "saved"), entry->key)));
        if (is_enabled(shown) || call_bool(call, "show_disabled"))
            map_put(listed, entry->key, shown);
    }
    return as_yaml ? scheduler_yaml(call, "schedule", listed) : listed;
}

static struct value *schedule_is_enabled(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *entries = map_get(scheduler_describe(call), "all");

    if (!entries)
        return NULL;
    if (!name)
        return value_bool(is_enabled(entries));
    return map_get(entries, name) ? shown_job(call->arena, call_value(call, "name"), map_get(entries, name))
                                  : value_map(call->arena);
}

/* `change` may be NULL. */
static struct value *with_change(struct value *reply, const char *name, const struct value *change)
{
    struct value *changes = value_map(reply->arena);

    if (change)
        map_set(changes, name, change);
    map_set(reply, "changes", changes);
    return reply;
}

static struct value *failed(struct call *call, const char *verb, const char *name)
{
    return with_change(scheduler_result(call, false, "Failed to %s job %s: %s", verb, name, call->err->text),
                       name, NULL);
}

/* The job that the call's keywords describe. */
static struct value *build_job(struct call *call, const struct value *function)
{
    struct value *settings = call_value(call, "kwargs");
    struct value *job = value_map(call->arena);

    map_set(job, "function", function ? function : value_null());
    map_set_int(job, "maxrunning", 1);
    map_set(job, "name", call_value(call, "name"));
    map_set(job, "enabled", value_bool(true));
    map_set(job, "jid_include", value_bool(true));
    if (call_given(call, "job_args"))
        map_set(job, "args", call_value(call, "job_args"));
    if (call_given(call, "job_kwargs"))
        map_set(job, "kwargs", call_value(call, "job_kwargs"));
    map_update(job, settings);

    const struct value *stray = map_other_key(settings, job_keys);

    return stray ? call_fail(call, "Brine's schedule has no setting %s", value_str(call->arena, stray)) : job;
}

static struct value *schedule_add(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *entries = map_get(scheduler_describe(call), "all");
    const struct value *job = entries ? build_job(call, NULL) : NULL;

    if (map_get(entries, name))
        return with_change(scheduler_result(call, false, "The schedule already has a job %s", name), name,
                           NULL);
    if (!job || !scheduler_put(call, name, job))
        return failed(call, "add", name);
    if (call_bool(call, "test"))
        return with_change(scheduler_result(call, true, "Would add the job %s to the schedule", name), name,
                           NULL);
    return with_change(scheduler_result(call, true, "Added the job %s to the schedule", name), name,
                       value_text(call->arena, "added"));
}

static struct value *schedule_modify(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *old = scheduler_own_entry(call, name);
    const struct value *job = old ? build_job(call, map_get(old, "function")) : NULL;
    struct value *change = value_map(call->arena);

    if (!job || !scheduler_put(call, name, job))
        return failed(call, "modify", name);
    if (value_equal(old, job))
        return with_change(scheduler_result(call, true, "The job %s needs no change", name), name, NULL);
    map_set(change, "old", old);
    map_set(change, "new", job);
    return with_change(call_bool(call, "test")
                           ? scheduler_result(call, true, "Would change the job %s in the schedule", name)
                           : scheduler_result(call, true, "Changed the job %s in the schedule", name),
                       name, change);
}

static struct value *schedule_delete(struct call *call)
{
    const char *name = call_cstring(call, "name");

    if (!scheduler_own_entry(call, name) || !scheduler_put(call, name, value_null()))
        return failed(call, "delete", name);
    if (call_bool(call, "test"))
        return with_change(scheduler_result(call, true, "Would delete the job %s from the schedule", name),
                           name, NULL);
    return with_change(scheduler_result(call, true, "Deleted the job %s from the schedule", name), name,
                       value_text(call->arena, "removed"));
}

static struct value *schedule_purge(struct call *call)
{
    const struct value *own = map_get(scheduler_describe(call), "own");
    struct value *result = value_map(call->arena);
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);

    if (!own)
        return NULL;
    for (size_t i = 0; i < own->count; i++) {
        const char *name = value_str(call->arena, own->entries[i].key);

        if (!is_job(own->entries[i].value))
            continue;
        if (!scheduler_put(call, name, value_null()))
            return failed(call, "delete", name);
        if (call_bool(call, "test")) {
            list_append(comments,
                        value_printf(call->arena, "Would delete the job %s from the schedule", name));
        } else {
            list_append(comments, value_printf(call->arena, "Deleted the job %s from the schedule", name));
            map_set_text(changes, name, "removed");
        }
    }
    map_set(result, "comment", comments);
    map_set(result, "changes", changes);
    map_set(result, "result", value_bool(true));
    return result;
}

static struct value *switch_job(struct call *call, bool on)
{
    const char *name = call_cstring(call, "name");
    const char *state = on ? "enabled" : "disabled";
    struct value *job = scheduler_own_entry(call, name);

    if (value_is(job, VALUE_MAP))
        map_set(job, "enabled", value_bool(on));
    if (!job || !scheduler_put(call, name, job))
        return failed(call, on ? "enable" : "disable", name);
    if (call_bool(call, "test"))
        return with_change(scheduler_result(call, true, "The job %s would be %s", name, state), name, NULL);
    return with_change(scheduler_result(call, true, "%s the job %s", on ? "Enabled" : "Disabled", name), name,
                       value_text(call->arena, state));
}

static struct value *schedule_enable_job(struct call *call)
{
    return switch_job(call, true);
}

static struct value *schedule_disable_job(struct call *call)
{
    return switch_job(call, false);
}

static struct value *switch_all(struct call *call, bool on)
{
    const char *state = on ? "enabled" : "disabled";

    if (!scheduler_put(call, "enabled", value_bool(on)))
        return NULL;
    if (call_bool(call, "test"))
        return with_change(scheduler_result(call, true, "The schedule would be %s", state), "schedule", NULL);
    return with_change(scheduler_result(call, true, "%s the schedule", on ? "Enabled" : "Disabled"),
                       "schedule", value_text(call->arena, state));
}

static struct value *schedule_enable(struct call *call)
{
    return switch_all(call, true);
}

static struct value *schedule_disable(struct call *call)
{
    return switch_all(call, false);
}

static struct value *schedule_run_job(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *entries = map_get(scheduler_describe(call), "all");

    if (!entries)
        return NULL;
    if (!map_get(entries, name))
        return scheduler_result(call, false, "The schedule has no job %s", name);
    if (!is_enabled(map_get(entries, name)) && !call_bool(call, "force"))
        return scheduler_result(call, true, "The job %s is disabled", name);
    if (!scheduler_ask(call, "run_job", name))
        return failed(call, "run", name);
    return scheduler_result(call, true, "The job %s will run now", name);
}

static struct value *schedule_save(struct call *call)
{
    if (call_bool(call, "test"))
        return scheduler_result(call, true, "Would save the schedule");
    return scheduler_ask(call, "save", NULL)
               ? scheduler_result(call, true, "Saved the schedule, without the pillar's jobs")
               : NULL;
}

static struct value *schedule_reload(struct call *call)
{
    struct value *wait = value_map(call->arena);

    map_set(wait, "wait", value_bool(true));
    if (!call_other(call, "saltutil.refresh_pillar", NULL, wait))
        return NULL;
    return scheduler_result(call, true, "The schedule was read again from the pillar");
}

static struct value *schedule_show_next_fire_time(struct call *call)
{
    const struct value *next = scheduler_ask(call, "next_time", call_cstring(call, "name"));
    struct value *result = value_map(call->arena);

    map_set(result, "result", value_bool(true));
    if (!next)
        return NULL;
    map_set(result, "next_fire_time", next);
    return result;
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define TEST OPTIONAL("test", PARAM_BOOL, "False")
/* clang-format off */
#define CHANGE_PARAMS                           \
    KEYWORDS_ONLY,                              \
    TEST,                                       \
    OPTIONAL("persist", PARAM_BOOL, "True"),    \
    OPTIONAL("offline", PARAM_BOOL, "False")

#define JOB                                     \
    OPTIONAL("job_args", PARAM_ANY, "None"),    \
    OPTIONAL("job_kwargs", PARAM_ANY, "None"),  \
    KWARGS("kwargs")
/* clang-format on */

static const struct function functions[] = {
    {"list", schedule_list,
     PARAMS(OPTIONAL("show_all", PARAM_BOOL, "False"), OPTIONAL("show_disabled", PARAM_BOOL, "True"),
            OPTIONAL("where", PARAM_CSTRING, "None"), OPTIONAL("return_yaml", PARAM_BOOL, "True"),
            OPTIONAL("offline", PARAM_BOOL, "False")),
     "List the scheduled jobs. `where` is opts or pillar, for only those."},
    {"is_enabled", schedule_is_enabled, PARAMS(OPTIONAL("name", PARAM_CSTRING, "None")),
     "Return whether the schedule is enabled, or one job's settings."},
    {"add", schedule_add, PARAMS(NAME, CHANGE_PARAMS, JOB), "Add a job. The keywords are its settings.",
     .calls = CALLS_SCHEDULE},
    {"modify", schedule_modify, PARAMS(NAME, CHANGE_PARAMS, JOB),
     "Replace a job's settings, except its function if none is given.", .calls = CALLS_SCHEDULE},
    {"delete", schedule_delete, PARAMS(NAME, CHANGE_PARAMS), "Delete a job."},
    {"purge", schedule_purge, PARAMS(CHANGE_PARAMS), "Delete every job that does not come from the pillar."},
    {"enable_job", schedule_enable_job, PARAMS(NAME, CHANGE_PARAMS), "Let a job run again."},
    {"disable_job", schedule_disable_job, PARAMS(NAME, CHANGE_PARAMS), "Keep a job from running."},
    {"enable", schedule_enable, PARAMS(CHANGE_PARAMS), "Let the schedule run again."},
    {"disable", schedule_disable, PARAMS(CHANGE_PARAMS), "Keep all jobs from running."},
    {"run_job", schedule_run_job, PARAMS(NAME, OPTIONAL("force", PARAM_BOOL, "False")),
     "Start a job now; with `force`, even a disabled one."},
    {"save", schedule_save, PARAMS(TEST), "Write all jobs but the pillar's to minion.d/_schedule.conf."},
    {"reload", schedule_reload, NO_PARAMS, "Fetch the pillar, and take up its schedule."},
    {"show_next_fire_time", schedule_show_next_fire_time, PARAMS(NAME),
     "Return when a job is next due, in local time."},
    {0},
};

const struct module exec_schedule = {"schedule", functions};

/* The state module schedule: jobs in the minion's schedule. */
#include "modules/states/common/scheduled.h"

/* The keys that schedule.list shows whether or not they were given. */
static bool is_implied(const char *key)
{
    return str_is(key, "name") || str_is(key, "enabled") || str_is(key, "saved") ||
           str_is(key, "maxrunning") || str_is(key, "jid_include");
}

static bool is_as_wanted(const struct value *now, const struct value *wanted)
{
    size_t given = 0;

    for (size_t i = 0; i < wanted->count; i++) {
        const char *key = map_key_text(wanted, i);
        const char *stored = str_starts(key, "job_") ? key + strlen("job_") : key;

        if (!map_get(now, stored) || !value_equal(map_get(now, stored), wanted->entries[i].value))
            return false;
        given += !is_implied(stored);
    }
    for (size_t i = 0; i < now->count; i++)
        given -= !is_implied(map_key_text(now, i));
    return given == 0;
}

static struct value *schedule_present(struct call *call)
{
    const struct value *entries = scheduled_entries(call, "schedule", CALL_PICK(call, "offline"));
    const struct value *now = map_get(entries, call_cstring(call, "name"));
    struct value *wanted = call_value(call, "kwargs");

    if (!entries)
        return NULL;
    if (now && is_as_wanted(now, wanted))
        return state_good(call, "The job %s needs no change", call_cstring(call, "name"));
    map_update(wanted, CALL_PICK(call, "persist", "offline"));
    return scheduled_change(call, now ? "schedule.modify" : "schedule.add", wanted,
                            now ? "modified" : "added");
}

/* The row's `data` is the execution function. */
static struct value *schedule_switch(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *wanted = call->function->name;
    const struct value *entries = scheduled_entries(call, "schedule", CALL_PICK(call, "offline"));
    const struct value *now = map_get(entries, name);
    const char *state = !now                                                                ? "absent"
                        : map_get(now, "enabled") && !value_truthy(map_get(now, "enabled")) ? "disabled"
                                                                                            : "enabled";

    if (!entries)
        return NULL;
    if (!now && str_is(wanted, "enabled"))
        return state_lacking(call, "Job %s is not in the schedule", name);
    if (!now || str_is(state, wanted))
        return state_good(call, "Job %s is %s", name, state);
    return scheduled_change(call, call->function->data, CALL_PICK(call, "persist", "offline"),
                            str_is(wanted, "absent") ? "removed" : wanted);
}

static const struct param switch_params[] = {STATE_NAME,
                                             OPTIONAL("persist", PARAM_BOOL, "True"),
                                             OPTIONAL("offline", PARAM_BOOL, "False"),
                                             STRAY_KEYWORDS,
                                             {0}};

static const struct function functions[] = {
    {"present", schedule_present,
     PARAMS(STATE_NAME, OPTIONAL("persist", PARAM_BOOL, "True"), OPTIONAL("offline", PARAM_BOOL, "False"),
            KWARGS("kwargs")),
     "Have a job. Its settings are those of schedule.add.", .calls = CALLS_SCHEDULE},
    {"absent", schedule_switch, switch_params, "Remove a job.", .data = "schedule.delete",
     DELETES("function job_args job_kwargs seconds minutes hours days when cron splay maxrunning returner "
             "return_job run_on_start")},
    {"enabled", schedule_switch, switch_params, "Let a job run.", .data = "schedule.enable_job"},
    {"disabled", schedule_switch, switch_params, "Keep a job from running.", .data = "schedule.disable_job"},
    {0},
};

const struct module state_schedule = {"schedule", functions};

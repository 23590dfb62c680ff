/* Users' crontabs. */
#include "system/crontab.h"

static struct value *in_words(const struct call *call, enum cron_change change, const char *same)
{
    static const char *const words[] = {
        [CRON_NEW] = "new", [CRON_UPDATED] = "updated", [CRON_REMOVED] = "removed", [CRON_FAILED] = NULL};

    return text_or_failure(call, change == CRON_SAME ? same : words[change]);
}

static struct value *cron_raw_cron(struct call *call)
{
    const struct sheet *tab = crontab_load(call);
    struct bytes text;

    return tab && sheet_render(tab, &text, call->err) ? value_string(call->arena, text) : NULL;
}

static struct value *cron_list_tab(struct call *call)
{
    const struct sheet *tab = crontab_load(call);

    return tab ? crontab_list(tab) : NULL;
}

static struct value *cron_set_job(struct call *call)
{
    return in_words(call,
                    crontab_set_job(call, call_cstring(call, "cmd"), call_cstring(call, "identifier"), false),
                    "present");
}

static struct value *cron_rm_job(struct call *call)
{
    return in_words(
        call, crontab_remove_job(call, call_cstring(call, "cmd"), call_cstring(call, "identifier"), false),
        "absent");
}

static struct value *cron_set_env(struct call *call)
{
    return in_words(
        call, crontab_set_variable(call, call_cstring(call, "name"), call_bytes(call, "value").data, false),
        "present");
}

static struct value *cron_rm_env(struct call *call)
{
    return in_words(call, crontab_set_variable(call, call_cstring(call, "name"), NULL, false), "absent");
}

static const struct function functions[] = {
    {"list_tab", cron_list_tab, PARAMS(NEEDS_TEXT("user")), "Return a crontab as data."},
    ALIAS("ls", "list_tab"),
    {"raw_cron", cron_raw_cron, PARAMS(NEEDS_TEXT("user")), "Return a crontab as text."},
    {"rm_env", cron_rm_env, PARAMS(NEEDS_TEXT("user"), NEEDS_TEXT("name")), "Remove a variable."},
    {"rm_job", cron_rm_job,
     PARAMS(NEEDS_TEXT("user"), NEEDS_TEXT("cmd"), KEYWORDS_ONLY, MAYBE_TEXT("identifier")), "Remove a job."},
    ALIAS("rm_special", "rm_job"),
    {"set_env", cron_set_env, PARAMS(NEEDS_TEXT("user"), NEEDS_TEXT("name"), MAYBE_TEXT("value")),
     "Set a variable."},
    {"set_job", cron_set_job,
     PARAMS(NEEDS_TEXT("user"), CRON_JOB_PARAMS, NEEDS_TEXT("cmd"), CRON_JOB_OPTIONS,
            MAYBE_TEXT("identifier")),
     "Add or change a job."},
    {"set_special", cron_set_job,
     PARAMS(NEEDS_TEXT("user"), NEEDS_TEXT("special"), NEEDS_TEXT("cmd"), SWITCH_OFF("commented"),
            MAYBE_TEXT("comment"), MAYBE_TEXT("identifier")),
     "Add or change a job that runs @reboot, @daily or the like."},
    {0},
};

const struct module exec_cron = {"cron", functions};

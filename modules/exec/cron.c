/* The execution module cron: users' crontabs. */
#include "system/crontab.h"

static struct value *in_words(const struct call *call, enum cron_change change, const char *same)
{
    static const char *const words[] = {
        [CRON_NEW] = "new", [CRON_UPDATED] = "updated", [CRON_REMOVED] = "removed", [CRON_FAILED] = NULL};

    return text_or_failure(call, change == CRON_SAME ? same : words[change]);
}

static struct value *cron_raw_cron(struct call *call)
{
    const struct line_file *tab = crontab_load(call);
    struct bytes text;

    return tab && line_file_render(tab, &text, call->err) ? value_string(call->arena, text) : NULL;
}

static struct value *cron_list_tab(struct call *call)
{
    const struct line_file *tab = crontab_load(call);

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
    {"list_tab", cron_list_tab, PARAMS(REQUIRED("user", PARAM_CSTRING)), "Return a crontab as data."},
    ALIAS("ls", "list_tab"),
    {"raw_cron", cron_raw_cron, PARAMS(REQUIRED("user", PARAM_CSTRING)), "Return a crontab as text."},
    {"rm_env", cron_rm_env, PARAMS(REQUIRED("user", PARAM_CSTRING), REQUIRED("name", PARAM_CSTRING)),
     "Remove a variable."},
    {"rm_job", cron_rm_job,
     PARAMS(REQUIRED("user", PARAM_CSTRING), REQUIRED("cmd", PARAM_CSTRING), KEYWORDS_ONLY,
            OPTIONAL("identifier", PARAM_CSTRING, "None")),
     "Remove a job."},
    ALIAS("rm_special", "rm_job"),
    {"set_env", cron_set_env,
     PARAMS(REQUIRED("user", PARAM_CSTRING), REQUIRED("name", PARAM_CSTRING),
            OPTIONAL("value", PARAM_CSTRING, "None")),
     "Set a variable."},
    {"set_job", cron_set_job,
     PARAMS(REQUIRED("user", PARAM_CSTRING), CRON_JOB_PARAMS, REQUIRED("cmd", PARAM_CSTRING),
            CRON_JOB_OPTIONS, OPTIONAL("identifier", PARAM_CSTRING, "None")),
     "Add or change a job."},
    {"set_special", cron_set_job,
     PARAMS(REQUIRED("user", PARAM_CSTRING), REQUIRED("special", PARAM_CSTRING),
            REQUIRED("cmd", PARAM_CSTRING), OPTIONAL("commented", PARAM_BOOL, "False"),
            OPTIONAL("comment", PARAM_CSTRING, "None"), OPTIONAL("identifier", PARAM_CSTRING, "None")),
     "Add or change a job that runs @reboot, @daily or the like."},
    {0},
};

const struct module exec_cron = {"cron", functions};

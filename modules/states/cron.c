/* The state module cron: jobs and variables in users' crontabs. */
#include <errno.h>
#include <pwd.h>

#include "modules/states/file/common.h"
#include "system/crontab.h"
#include "system/file/install.h"

/* `noun` is "Cron" or "Cron env". */
static struct value *report(struct call *call, enum cron_change change, const char *noun, const char *same)
{
    const char *name = call_cstring(call, "name");
    const char *user = call_cstring(call, "user");
    const char *participle = change == CRON_NEW ? "added" : change == CRON_UPDATED ? "updated" : "removed";
    struct value *result;

    if (change == CRON_FAILED)
        return call_is_test(call) && call->err->code != EILSEQ &&
                       (!getpwnam(user) || !tool_exists(call, "crontab"))
                   ? state_pending(call, "%s", call->err->text)
                   : NULL;
    if (change == CRON_SAME)
        return state_good(call, "%s %s already %s", noun, name, same);
    if (call_is_test(call))
        result = state_pending(call, "%s %s would be %s", noun, name, participle);
    else if (change == CRON_UPDATED)
        result = state_good(call, "%s %s updated", noun, name);
    else
        result = state_good(call, "%s %s %s %s %s's crontab", noun, name, participle,
                            change == CRON_NEW ? "to" : "from", user);
    return state_change_text(result, user, name);
}

static const char *command_of(const struct call *call)
{
    return str_trimmed(call->arena, call_bytes(call, "name"));
}

/* False, the default, stands for the command; None for no identifier. */
static const char *identifier_of(const struct call *call)
{
    const struct value *given = call_value(call, "identifier");

    return given->type == VALUE_BOOL ? command_of(call) : str_of(call->arena, given);
}

static struct value *cron_present(struct call *call)
{
    return report(call, crontab_set_job(call, command_of(call), identifier_of(call), call_is_test(call)),
                  "Cron", "present");
}

static struct value *cron_absent(struct call *call)
{
    return report(call, crontab_remove_job(call, command_of(call), identifier_of(call), call_is_test(call)),
                  "Cron", "absent");
}

static struct value *cron_env_present(struct call *call)
{
    return report(call,
                  crontab_set_variable(call, call_cstring(call, "name"), call_bytes(call, "value").data,
                                       call_is_test(call)),
                  "Cron env", "present");
}

static struct value *cron_env_absent(struct call *call)
{
    return report(call, crontab_set_variable(call, call_cstring(call, "name"), NULL, call_is_test(call)),
                  "Cron env", "absent");
}

static struct value *cron_file(struct call *call)
{
    const char *user = call_cstring(call, "user");
    const struct line_file *tab = crontab_load(call);

    if (tab && tab->lines->count && !call_bool(call, "replace"))
        return state_good(call, "%s has a crontab, and replace is False", user);

    const struct value *text =
        tab ? arguments_render(call, call_value(call, "name"), call_cstring(call, "source_hash"), user)
            : NULL;
    struct bytes old;

    if (!text || !line_file_render(tab, &old, call->err))
        return NULL;
    if (value_equal(tab->lines, line_file_parse(call->arena, user, text->text)->lines))
        return state_good(call, "The crontab of %s is up to date", user);

    const struct value *diff =
        content_diff(call->arena, (struct content){old}, (struct content){text->text}, false, call->err);

    if (!diff || (!call_is_test(call) && !crontab_install(call, text->text)))
        return NULL;
    return state_change(
        state_changed(call, "Crontab for user %s %s updated", user, state_tense(call, "would be", "was")),
        "diff", shown_whole_diff(call, user, diff));
}

#define USER OPTIONAL("user", PARAM_CSTRING, "'root'")
#define IDENTIFIER OPTIONAL("identifier", PARAM_ANY, "False")

static const struct function functions[] = {
    {"present", cron_present, PARAMS(STATE_NAME, USER, CRON_JOB_PARAMS, CRON_JOB_OPTIONS, IDENTIFIER),
     "Have a job in a crontab."},
    {"absent", cron_absent,
     PARAMS(STATE_NAME, USER, IDENTIFIER, OPTIONAL("special", PARAM_ANY, "None"), STRAY_KEYWORDS),
     "Remove a job.", DELETES("minute hour daymonth month dayweek comment commented")},
    {"env_present", cron_env_present, PARAMS(STATE_NAME, SECRET("value", PARAM_CSTRING, "None"), USER),
     "Set a variable in a crontab."},
    {"env_absent", cron_env_absent, PARAMS(STATE_NAME, USER), "Remove a variable."},
    {"file", cron_file,
     PARAMS(STATE_NAME, USER, OPTIONAL("source_hash", PARAM_CSTRING, "None"),
            OPTIONAL("template", PARAM_ANY, "None"), OPTIONAL("context", PARAM_ANY, "None"),
            OPTIONAL("defaults", PARAM_ANY, "None"), OPTIONAL("replace", PARAM_BOOL, "True"),
            LACKING("source_hash_name", "None"), OPTIONAL("backup", PARAM_ANY, "None"), KWARGS("variables")),
     "Make a file the whole of a crontab."},
    {0},
};

const struct module state_cron = {"cron", functions};

/*
 * A user's crontab. Brine manages the part below Salt's marker; lines that it does not change keep their
 * bytes.
 */
#pragma once

#include "system/line_file.h"
#include "system/tool.h"

enum cron_change {
    CRON_SAME,
    CRON_NEW,
    CRON_UPDATED,
    CRON_REMOVED,
    CRON_FAILED,
};

/* clang-format off */
/* `user` and `identifier`, and for a job also these, are the call's arguments. */
#define CRON_JOB_PARAMS                         \
    OPTIONAL("minute", PARAM_CSTRING, "'*'"),   \
    OPTIONAL("hour", PARAM_CSTRING, "'*'"),     \
    OPTIONAL("daymonth", PARAM_CSTRING, "'*'"), \
    OPTIONAL("month", PARAM_CSTRING, "'*'"),    \
    OPTIONAL("dayweek", PARAM_CSTRING, "'*'")

#define CRON_JOB_OPTIONS                        \
    OPTIONAL("commented", PARAM_BOOL, "False"), \
    OPTIONAL("comment", PARAM_CSTRING, "None"), \
    OPTIONAL("special", PARAM_CSTRING, "None")
/* clang-format on */

struct line_file *crontab_load(struct call *call);
bool crontab_install(struct call *call, struct bytes text);
/* {pre, crons, special, env}, as Salt lists it. */
NEVER_NULL struct value *crontab_list(const struct line_file *tab);

/* Each loads the crontab and, unless `test`, saves it. `identifier` may be NULL. */
enum cron_change crontab_set_job(struct call *call, const char *command, const char *identifier, bool test);
enum cron_change crontab_remove_job(struct call *call, const char *command, const char *identifier,
                                    bool test);
/* A NULL `value` removes it. */
enum cron_change crontab_set_variable(struct call *call, const char *name, const char *value, bool test);

/* The execution module log: writing to the log, usually from a template. */
#include "common/base/log.h"
#include "common/registry/module.h"
#include "common/value/print.h"

/* The function's name is the level's. */
static struct value *log_message(struct call *call)
{
    enum log_level level;

    if (!log_level_parse(call->function->name, &level, call->err))
        return NULL;
    if (log_wanted(level))
        log_write(level, "%s", value_str(call->arena, call_value(call, "message")));
    return value_bool(true);
}

static const struct param params[] = {REQUIRED("message", PARAM_ANY), {0}};

static const struct function functions[] = {
    {"debug", log_message, params, "Log a message at the level debug."},
    {"info", log_message, params, "Log a message at the level info."},
    {"warning", log_message, params, "Log a message at the level warning."},
    {"error", log_message, params, "Log a message at the level error."},
    ALIAS("exception", "error"),
    {"critical", log_message, params, "Log a message at the level critical."},
    {0},
};

const struct module exec_log = {"log", functions};

#include "common/base/log_level.h"

#include <strings.h>
#include <syslog.h>

const struct log_level_row log_levels[] = {
    [LEVEL_ALL] = {"ALL", 0, LOG_DEBUG, "34"},       [LEVEL_TRACE] = {"TRACE", 5, LOG_DEBUG, "35"},
    [LEVEL_DEBUG] = {"DEBUG", 10, LOG_DEBUG, "36"},  [LEVEL_PROFILE] = {"PROFILE", 15, LOG_DEBUG, "36"},
    [LEVEL_INFO] = {"INFO", 20, LOG_INFO, "32"},     [LEVEL_WARNING] = {"WARNING", 30, LOG_WARNING, "33"},
    [LEVEL_ERROR] = {"ERROR", 40, LOG_ERR, "31"},    [LEVEL_CRITICAL] = {"CRITICAL", 50, LOG_CRIT, "1;31"},
    [LEVEL_QUIET] = {"QUIET", 1000, LOG_EMERG, "0"},
};

bool log_level_parse(const char *name, enum log_level *level, struct error *err)
{
    const char *usual = name;

    if (strcasecmp(name, "garbage") == 0)
        usual = "all";
    else if (strcasecmp(name, "warn") == 0)
        usual = "warning";
    for (size_t i = 0; i < COUNT_OF(log_levels); i++) {
        if (strcasecmp(usual, log_levels[i].name) == 0) {
            *level = (enum log_level)i;
            return true;
        }
    }
    return error_set(
        err,
        "'%s' is not a log level: use all, garbage, trace, debug, profile, info, warning, error, "
        "critical or quiet",
        name);
}

/* How severe a message is. */
#pragma once

#include "common/base/error.h"

enum log_level {
    LEVEL_ALL,
    LEVEL_TRACE,
    LEVEL_DEBUG,
    LEVEL_PROFILE,
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
    LEVEL_CRITICAL,
    LEVEL_QUIET,
};

struct log_level_row {
    const char *name;
    int number;        /* Python's */
    int priority;      /* syslog's */
    const char *color; /* on a terminal */
};

extern const struct log_level_row log_levels[LEVEL_QUIET + 1];

/* Takes Salt's names for the levels. */
bool log_level_parse(const char *name, enum log_level *level, struct error *err);

/* The one decision on whether a caller may do something. What no rule spells out is refused. */
#pragma once

#include "common/config/config.h"

struct caller {
    const char *name;
    const struct value *rules; /* a list; NULL for the operator, whom only the blacklist binds */
};

enum deed_kind {
    DEED_JOB,
    DEED_RUNNER,
    DEED_WHEEL,
    DEED_EVENTS,
};

struct deed {
    enum deed_kind kind;
    const struct value *fun;       /* a name or, in a job, a list of them */
    const struct value *arguments; /* as a job carries them */
    const struct value *minions;   /* all that a job's target means, resources included */
    bool goes_on_to_syndics;       /* whose masters decide again, for their own minions */
};

enum leave {
    LEAVE_REFUSED,
    LEAVE_ON_THOSE_MINIONS,
    LEAVE_ANYWHERE,
};

/* A refusal's error starts with NOT_AUTHORIZED. */
enum leave access_decide(const struct config *config, const struct caller *caller, const struct deed *deed,
                         struct error *err);

/* Between processes, a caller is {name, rules?}. */
struct caller caller_read(const struct value *described);
NEVER_NULL struct value *caller_describe(struct arena *arena, const struct caller *caller);

/* Under order_masters: which syndics have yet to say whom a job is for, and which have not passed it on. */
#pragma once

#include "transport/client/job.h"

struct job_syndics {
    struct arena *arena;
    struct value *pending;      /* as a map's keys: the syndics that may yet name minions */
    double due;                 /* when syndic_wait ends, by clock_steady; 0 once none is pending */
    struct value *unreached;    /* {syndic/ID: why its minions have not got the job} */
    const struct value *sought; /* the listed ids that may be below a syndic; NULL if the target is no list */
    bool is_list_target;        /* `sought` came from the master, and not from job_order_narrow */
};

/* `published` is master_publish's result, and `only` the order's. NULL without order_masters. */
struct job_syndics *job_syndics_new(struct arena *arena, const struct config *config,
                                    const struct value *published, const struct value *only);
/* Whether the event is a syndic's list of the minions for `jid`. If so, `syndic` is set. */
bool job_syndics_is_list(struct bytes tag, const char *jid, struct bytes *syndic);
/* Takes that event's data. Returns whether it was the last list to be waited for. */
bool job_syndics_take_list(struct job_syndics *syndics, const struct value *syndic, const struct value *load);

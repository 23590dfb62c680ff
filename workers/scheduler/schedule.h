/* Starts jobs when they are due, for the master and the minion alike. It wakes at no other time. */
#pragma once

#include <bsd/sys/queue.h>

#include "modules/common/schedule/job_spec.h"
#include "transport/io/task.h"

struct schedule;

/* A job under way. It lasts until schedule_run_ended. */
struct schedule_run {
    struct arena *arena;
    void *owner;
    const char *name;
    struct value *job; /* {fun, arg, schedule, metadata?}, and the spec's returners */
    bool returns_job;
    bool skips_job_cache;
    struct task *task; /* if the launcher sets it, it is cancelled when the schedule is freed */
    LIST_ENTRY(schedule_run) link;
};

struct schedule_launcher {
    void (*launch)(struct schedule_run *run);
    /* How many runs of a job are under way, with those that an earlier worker started. May be NULL. */
    size_t (*count_running)(void *owner, const char *name);
};

struct schedule *schedule_new(struct ev_loop *loop, const struct schedule_launcher *launcher, void *owner,
                              struct error *err);
/* Takes NULL. */
void schedule_free(struct schedule *schedule);

/* Takes Salt's `schedule`. A job that is unchanged keeps its time; a faulty one is logged and left out. */
void schedule_set(struct schedule *schedule, const struct value *entries);
/* Whether schedule_set would take this entry. */
bool schedule_check(struct arena *arena, const char *name, const struct value *entry, struct error *err);

/* Starts the job whatever its times say, but within maxrunning. */
bool schedule_run_now(struct schedule *schedule, const char *name, struct error *err);
/* When the job is next due, or CALENDAR_NEVER. */
time_t schedule_next_time(const struct schedule *schedule, const char *name);
void schedule_run_ended(struct schedule_run *run);

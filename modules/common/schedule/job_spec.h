/* One entry of a schedule, checked: what to run, and when. */
#pragma once

#include "common/value/value.h"
#include "modules/common/schedule/cron.h"

struct span {
    bool given;
    bool inverted;
    struct moment start, end;
};

struct job_spec {
    const char *function;
    const struct value *arguments; /* as on the wire, with the keywords in a last map */
    const struct value *metadata;  /* or NULL */
    struct value *returners;       /* {ret?, ret_config?, ret_kwargs?}, as a job names them */
    bool returns_job;
    bool skips_job_cache;
    bool runs_on_start;
    double max_running;

    /* At most one of these three is set. With none, it runs only when it is asked to. */
    double interval;
    struct cron *cron;
    struct moment *moments;
    size_t moment_count;

    double least_splay, most_splay;
    struct span range, skipped_range;
    struct moment *after, *until; /* or NULL */
};

/* Names that start with two underscores are kept for the minion's own jobs. */
bool job_spec_check_name(const char *name, struct error *err);
/* The spec shares parts of `entry`. */
struct job_spec *job_spec_parse(struct arena *arena, const struct value *entry, struct error *err);

/* For cron, when and once: the first time later than `after`, without splay; or CALENDAR_NEVER. */
time_t job_spec_next(const struct job_spec *spec, time_t after);
/* Whether range, skip_during_range, after and until let it run. */
bool job_spec_allows(const struct job_spec *spec, time_t now);

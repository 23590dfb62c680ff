#include "workers/scheduler/schedule.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <math.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "transport/io/timer.h"

enum {
    /* When the clock is set back by less, what has run is not run again. More is taken for a correction. */
    SMALL_CLOCK_STEP = 3 * 3600,
};

/* Keys beside the jobs, which apply to all of them. */
static const char *const shared_keys[] = {"splay", "skip_during_range", "skip_function"};

struct scheduled_job {
    LIST_ENTRY(scheduled_job) link;
    struct arena *arena;
    struct schedule *schedule;
    const char *name;
    const struct value *entry;   /* with the shared keys, and without `enabled` */
    const struct job_spec *spec; /* NULL if the entry is faulty */
    bool enabled;

    struct timer interval; /* on the steady clock */
    time_t slot;           /* on the wall clock: the next time that the spec names, or CALENDAR_NEVER */
    time_t due;            /* that with its splay */
    time_t last_slot;
};

LIST_HEAD(jobs, scheduled_job);

struct schedule {
    struct ev_loop *loop;
    const struct schedule_launcher *launcher;
    void *owner;
    struct jobs jobs;
    LIST_HEAD(, schedule_run) runs;
    ev_io alarm; /* rings when the earliest job is due, and when the clock is set */
};

/* time() can lag behind the alarm by a tick. */
static time_t unix_now(void)
{
    return clock_unix_micros() / 1000000;
}

static size_t count_running(const struct schedule *schedule, const char *name)
{
    size_t seen =
        schedule->launcher->count_running ? schedule->launcher->count_running(schedule->owner, name) : 0;
    size_t own = 0;
    const struct schedule_run *run;

    LIST_FOREACH(run, &schedule->runs, link)
        own += strcmp(run->name, name) == 0;
    return own > seen ? own : seen;
}

static bool launch(const struct scheduled_job *job)
{
    struct schedule *schedule = job->schedule;
    const struct job_spec *spec = job->spec;

    if ((double)count_running(schedule, job->name) >= spec->max_running) {
        log_info("Skipped the scheduled job %s, which has reached its maxrunning", job->name);
        return false;
    }

    struct arena *arena = arena_new();
    struct schedule_run *run = arena_alloc(arena, sizeof *run);

    *run = (struct schedule_run){arena,
                                 schedule->owner,
                                 arena_copy(arena, bytes_of(job->name)),
                                 value_map(arena),
                                 spec->returns_job,
                                 spec->skips_job_cache};
    map_set_text(run->job, "schedule", job->name);
    map_set_text(run->job, "fun", spec->function);
    map_set(run->job, "arg", value_copy(arena, spec->arguments));
    map_update(run->job, value_copy(arena, spec->returners));
    if (spec->metadata)
        map_set(run->job, "metadata", value_copy(arena, spec->metadata));
    LIST_INSERT_HEAD(&schedule->runs, run, link);
    schedule->launcher->launch(run);
    return true;
}

void schedule_run_ended(struct schedule_run *run)
{
    LIST_REMOVE(run, link);
    arena_free(run->arena);
}

static double draw_splay(const struct job_spec *spec)
{
    return spec->least_splay + (spec->most_splay - spec->least_splay) * arc4random() / UINT32_MAX;
}

static void plan(struct scheduled_job *job, time_t now)
{
    bool set_back = job->last_slot > now && job->last_slot - now < SMALL_CLOCK_STEP;

    timer_stop(&job->interval);
    job->slot = CALENDAR_NEVER;
    if (!job->enabled)
        return;
    if (job->spec->interval > 0) {
        timer_after(&job->interval, job->spec->interval + draw_splay(job->spec));
        return;
    }
    job->slot = job_spec_next(job->spec, set_back ? job->last_slot : now);
    job->due = job->slot + lround(draw_splay(job->spec));
}

static void on_due(void *owner)
{
    struct scheduled_job *job = owner;
    time_t now = unix_now();

    job->last_slot = job->slot;
    plan(job, now);
    if (job_spec_allows(job->spec, now))
        launch(job);
}

static void set_alarm(const struct schedule *schedule)
{
    struct itimerspec earliest = {0};
    const struct scheduled_job *job;

    LIST_FOREACH(job, &schedule->jobs, link) {
        if (job->slot != CALENDAR_NEVER && (!earliest.it_value.tv_sec || job->due < earliest.it_value.tv_sec))
            earliest.it_value.tv_sec = job->due;
    }
    /* ECANCELED only reports a step of the clock; the alarm is set all the same. */
    if (timerfd_settime(schedule->alarm.fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &earliest, NULL) ==
            -1 &&
        errno != ECANCELED)
        log_error("Cannot set the schedule's alarm: %s", strerror(errno));
}

/* Times that a step forward or a suspension has passed over give one run, not one each. */
static void on_alarm(struct ev_loop *loop UNUSED, ev_io *alarm, int events UNUSED)
{
    struct schedule *schedule = alarm->data;
    uint64_t rings;
    bool stepped = read(alarm->fd, &rings, sizeof rings) == -1 && errno == ECANCELED;
    time_t now = unix_now();
    struct scheduled_job *job;

    tzset();
    LIST_FOREACH(job, &schedule->jobs, link) {
        if (job->slot != CALENDAR_NEVER && job->due <= now)
            on_due(job);
        else if (stepped && job->slot > now)
            plan(job, now);
    }
    set_alarm(schedule);
}

static struct scheduled_job *find(const struct jobs *jobs, const char *name)
{
    struct scheduled_job *job;

    LIST_FOREACH(job, jobs, link) {
        if (strcmp(job->name, name) == 0)
            break;
    }
    return job;
}

static struct scheduled_job *job_new(struct schedule *schedule, const char *name, const struct value *entry)
{
    struct arena *arena = arena_new();
    struct scheduled_job *job = arena_alloc(arena, sizeof *job);
    struct error err;

    *job = (struct scheduled_job){.arena = arena,
                                  .schedule = schedule,
                                  .name = arena_copy(arena, bytes_of(name)),
                                  .entry = value_copy(arena, entry),
                                  .slot = CALENDAR_NEVER};
    timer_init(&job->interval, schedule->loop, on_due, job);
    job->spec = job_spec_parse(arena, job->entry, &err);
    if (!job->spec)
        log_error("The scheduled job %s is left out: %s", name, err.text);
    return job;
}

static void free_jobs(struct jobs *jobs)
{
    struct scheduled_job *job;
    struct scheduled_job *next;

    LIST_FOREACH_SAFE(job, jobs, link, next) {
        timer_stop(&job->interval);
        arena_free(job->arena);
    }
}

static bool names_a_job(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(shared_keys); i++) {
        if (strcmp(name, shared_keys[i]) == 0)
            return false;
    }
    return strcmp(name, "enabled") != 0;
}

static bool is_enabled(const struct value *settings)
{
    return !map_get(settings, "enabled") || value_truthy(map_get(settings, "enabled"));
}

static struct value *with_shared_keys(struct arena *arena, const struct value *entry,
                                      const struct value *entries)
{
    struct value *whole = value_is(entry, VALUE_MAP) ? value_copy(arena, entry) : value_map(arena);

    for (size_t i = 0; i < COUNT_OF(shared_keys); i++) {
        if (value_is_none(map_get(whole, shared_keys[i])) && map_get(entries, shared_keys[i]))
            map_set(whole, shared_keys[i], map_get(entries, shared_keys[i]));
    }
    map_remove(whole, "enabled");
    return whole;
}

static void take_up(struct schedule *schedule, struct jobs *former, const char *name,
                    const struct value *entry, bool enabled)
{
    struct scheduled_job *job = find(former, name);
    bool is_new = !job || !value_equal(job->entry, entry);

    if (is_new)
        job = job_new(schedule, name, entry);
    else
        LIST_REMOVE(job, link);
    LIST_INSERT_HEAD(&schedule->jobs, job, link);
    if (!job->spec || job->enabled == enabled)
        return;
    job->enabled = enabled;
    plan(job, unix_now());
    if (is_new && job->spec->runs_on_start)
        launch(job);
}

void schedule_set(struct schedule *schedule, const struct value *entries)
{
    struct arena *scratch = arena_new();
    struct jobs former = LIST_HEAD_INITIALIZER(former);

    tzset();
    LIST_SWAP(&former, &schedule->jobs, scheduled_job, link);
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = value_str(scratch, entries->entries[i].key);
        const struct value *entry = entries->entries[i].value;

        if (names_a_job(name))
            take_up(schedule, &former, name, with_shared_keys(scratch, entry, entries),
                    is_enabled(entries) && is_enabled(entry));
    }
    free_jobs(&former);
    set_alarm(schedule);
    arena_free(scratch);
}

bool schedule_check(struct arena *arena, const char *name, const struct value *entry, struct error *err)
{
    if (names_a_job(name))
        return job_spec_parse(arena, entry, err);
    return value_is(entry, VALUE_BOOL) || error_set(err, "%s is a setting of the whole schedule", name);
}

bool schedule_run_now(struct schedule *schedule, const char *name, struct error *err)
{
    const struct scheduled_job *job = find(&schedule->jobs, name);

    if (!job || !job->spec)
        return error_set(err, "it is faulty, or the schedule still waits for a master");
    return launch(job) || error_set(err, "it has reached its maxrunning");
}

time_t schedule_next_time(const struct schedule *schedule, const char *name)
{
    struct scheduled_job *job = find(&schedule->jobs, name);

    if (job && timer_is_set(&job->interval))
        return unix_now() + lround(ev_timer_remaining(schedule->loop, &job->interval.watcher));
    return job && job->slot != CALENDAR_NEVER ? job->due : CALENDAR_NEVER;
}

struct schedule *schedule_new(struct ev_loop *loop, const struct schedule_launcher *launcher, void *owner,
                              struct error *err)
{
    int fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);

    if (fd == -1) {
        error_format_errno(err, "cannot make the schedule's alarm");
        return NULL;
    }

    struct schedule *schedule = xmalloc(sizeof *schedule);

    *schedule = (struct schedule){loop, launcher, owner};
    ev_io_init(&schedule->alarm, on_alarm, fd, EV_READ);
    schedule->alarm.data = schedule;
    ev_io_start(loop, &schedule->alarm);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    struct schedule_run *run;
    struct schedule_run *next;

    if (!schedule)
        return;
    LIST_FOREACH_SAFE(run, &schedule->runs, link, next) {
        task_cancel(run->task);
        schedule_run_ended(run);
    }
    free_jobs(&schedule->jobs);
    ev_io_stop(schedule->loop, &schedule->alarm);
    close(schedule->alarm.fd);
    free(schedule);
}

#include "store/running.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/process/proc.h"
#include "common/value/print.h"
#include "common/value/redact.h"
#include "store/jid.h"
#include "store/queue_dir.h"

/* Brine's additions to a record. The first tells a reused pid from the job's own. */
#define START_TIME "__birthmark"
#define BY_DAEMON "__by_daemon"

static const char *dir_of(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->cachedir, "proc");
}

/* It is neither a way out of the directory nor a record that is still being written. */
static bool names_a_record(const char *jid)
{
    return jid_valid(bytes_of(jid));
}

static bool write_record(struct arena *arena, const struct config *config, const struct value *job,
                         enum running_origin origin, struct error *err)
{
    const struct value *given = map_get(job, "jid");
    const char *jid = given ? value_str(arena, given) : "";
    const char *start_time = proc_start_time(arena, getpid());
    const char *dir = dir_of(arena, config);
    struct value *record = value_map(arena);

    if (!names_a_record(jid))
        return error_set(err, "cannot record a job with the id '%s'", jid);
    if (!start_time)
        return error_set(err, "cannot record job %s: /proc does not show this process", jid);
    map_update(record, redact_value_urls(arena, job)); /* saltutil.find_job returns it */
    map_set_int(record, "pid", getpid());
    map_set_text(record, START_TIME, start_time);
    map_set(record, BY_DAEMON, value_bool(origin == RUNNING_BY_DAEMON));
    return dir_make(dir, 0700, err) &&
           file_replace_unsynced(path_join(arena, dir, jid), msgpack_pack(arena, record), 0600, err);
}

bool running_record(const struct config *config, const struct value *job, enum running_origin origin,
                    struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = write_record(arena, config, job, origin, err);

    arena_free(arena);
    return ok;
}

void running_forget(const struct config *config, const char *jid)
{
    struct arena *arena = arena_new();

    if (names_a_record(jid))
        unlink(path_join(arena, dir_of(arena, config), jid));
    arena_free(arena);
}

static struct value *read_if_running(struct arena *arena, const char *path)
{
    struct bytes packed;
    struct error ended;

    if (!file_read(arena, path, &packed, &ended))
        return NULL;

    struct value *record = msgpack_unpack(arena, packed, &ended);
    const struct value *pid = map_get(record, "pid");
    const char *start_time = value_is(pid, VALUE_INT) ? proc_start_time(arena, (pid_t)pid->integer) : NULL;

    if (start_time && value_is_text(map_remove(record, START_TIME), start_time))
        return record;
    unlink(path);
    return NULL;
}

static struct value *list(struct arena *arena, const struct config *config, bool by_daemon_only,
                          struct error *err)
{
    const char *dir = dir_of(arena, config);
    struct value *names = value_list(arena);
    struct value *jobs = value_list(arena);
    DIR *listing = opendir(dir);

    if (!listing)
        return errno == ENOENT || error_errno(err, "cannot read %s", dir) ? jobs : NULL;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (names_a_record(entry->d_name))
            list_append_text(names, entry->d_name);
    }
    closedir(listing);
    list_sort(names);
    for (size_t i = 0; i < names->count; i++) {
        struct value *job = read_if_running(arena, path_join(arena, dir, names->items[i]->text.data));

        if (!job || map_get(job, "pid")->integer == getpid())
            continue;
        if (value_truthy(map_remove(job, BY_DAEMON)) || !by_daemon_only)
            list_append(jobs, job);
    }
    return jobs;
}

struct value *running_list(struct arena *arena, const struct config *config, struct error *err)
{
    return list(arena, config, false, err);
}

struct value *running_list_by_daemon(struct arena *arena, const struct config *config, struct error *err)
{
    return list(arena, config, true, err);
}

/* With the keys that Salt's find_job adds. */
static struct value *describe_queued(struct arena *arena, const struct queued_job *queued)
{
    struct value *job = value_map(arena);

    map_update(job, redact_value_urls(arena, map_get(queued->order, "job")));
    map_set_int(job, "pid", 0);
    map_set(job, "queued", value_bool(true));
    map_set_text(job, "queue_type", "job_queue");
    return job;
}

/* A job is recorded as running before it leaves the queue, so these two read the queue first. */
struct value *running_list_with_queued(struct arena *arena, const struct config *config, struct error *err)
{
    struct queued_jobs queued;
    struct value *jobs =
        queue_dir_list(arena, config, &queued, err) ? running_list(arena, config, err) : NULL;
    struct value *begun = value_map(arena);

    for (size_t i = 0; jobs && i < jobs->count; i++)
        map_set(begun, value_str(arena, map_get(jobs->items[i], "jid")), value_null());
    for (size_t i = 0; jobs && i < queued.count; i++) {
        if (queued.items[i].order && !map_get(begun, queued.items[i].jid))
            list_append(jobs, describe_queued(arena, &queued.items[i]));
    }
    return jobs;
}

struct value *running_find(struct arena *arena, const struct config *config, const char *jid,
                           struct error *err)
{
    struct queued_job queued;
    bool is_queued = queue_dir_read(arena, config, jid, &queued) && queued.order;
    const struct value *jobs = running_list(arena, config, err);

    if (!jobs)
        return NULL;
    for (size_t i = 0; i < jobs->count; i++) {
        if (strcmp(value_str(arena, map_get(jobs->items[i], "jid")), jid) == 0)
            return jobs->items[i];
    }
    return is_queued ? describe_queued(arena, &queued) : value_map(arena);
}

#include "store/queue_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/process/proc.h"
#include "store/jid.h"

enum {
    FORMAT_VERSION = 1,
    LOCK_TRIES = 500,
    LOCK_PAUSE_MS = 10,
};

static const char *path_of(struct arena *arena, const struct config *config, const char *name)
{
    return arena_printf(arena, "%s/queue/%s", config->cachedir, name);
}

bool queue_dir_put(const struct config *config, const struct queued_job *job, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *record = value_map(arena);

    map_set_int(record, "version", FORMAT_VERSION);
    map_set_text(record, "boot", proc_boot_id(arena));
    map_set(record, "arrived", value_float(arena, job->arrived));
    map_set(record, "order", job->order);
    if (job->match)
        map_set(record, "match", job->match);

    bool ok = dir_make(path_of(arena, config, ""), 0700, err) &&
              file_replace_unsynced(path_of(arena, config, job->jid), msgpack_pack(arena, record), 0600, err);

    arena_free(arena);
    return ok;
}

bool queue_dir_remove(const struct config *config, const char *jid, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_of(arena, config, jid);
    bool ok = unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path);

    arena_free(arena);
    return ok;
}

static struct value *list_files(struct arena *arena, const struct config *config, struct error *err)
{
    const char *dir = path_of(arena, config, "");
    struct value *names = value_list(arena);
    DIR *listing = opendir(dir);

    if (!listing)
        return errno == ENOENT || error_errno(err, "cannot read %s", dir) ? names : NULL;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (entry->d_type != DT_DIR)
            list_append_text(names, entry->d_name);
    }
    closedir(listing);
    return names;
}

/* What a writer that was killed has left. */
static void delete_temporaries(struct arena *arena, const struct config *config)
{
    struct error unread;
    const struct value *names = list_files(arena, config, &unread);

    for (size_t i = 0; names && i < names->count; i++) {
        if (names->items[i]->text.data[0] == '.')
            unlink(path_of(arena, config, names->items[i]->text.data));
    }
}

static int lock_dir(const char *dir, struct error *err)
{
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int tries = 1; fd != -1; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return fd;
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            break;
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    error_format_errno(err, "cannot lock %s", dir);
    if (fd != -1)
        close(fd);
    return -1;
}

int queue_dir_lock(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    const char *dir = path_of(arena, config, "");
    int fd = dir_make(dir, 0700, err) ? lock_dir(dir, err) : -1;

    if (fd != -1)
        delete_temporaries(arena, config);
    arena_free(arena);
    return fd;
}

bool queue_dir_read(struct arena *arena, const struct config *config, const char *jid, struct queued_job *job)
{
    struct bytes packed;
    struct error err;

    *job = (struct queued_job){jid};
    if (!jid_valid(bytes_of(jid)))
        return false;
    if (!file_read(arena, path_of(arena, config, jid), &packed, &err))
        return err.code != ENOENT;

    const struct value *record = msgpack_unpack(arena, packed, &err);
    const struct value *order = map_get(record, "order");

    if (value_whole(map_get(record, "version"), 0) != FORMAT_VERSION ||
        !value_is_text(map_get(map_get(order, "job"), "jid"), jid) || !map_get(map_get(order, "job"), "fun"))
        return true;
    *job =
        (struct queued_job){jid, value_number(map_get(record, "arrived"), 0), order, map_get(record, "match"),
                            !value_is_text(map_get(record, "boot"), proc_boot_id(arena))};
    return true;
}

static int compare_arrivals(const void *left, const void *right)
{
    double first = ((const struct queued_job *)left)->arrived;
    double second = ((const struct queued_job *)right)->arrived;

    return (first > second) - (first < second);
}

bool queue_dir_list(struct arena *arena, const struct config *config, struct queued_jobs *jobs,
                    struct error *err)
{
    const struct value *names = list_files(arena, config, err);

    if (!names)
        return false;
    *jobs = (struct queued_jobs){arena_array(arena, names->count, sizeof *jobs->items)};
    for (size_t i = 0; i < names->count; i++)
        jobs->count += queue_dir_read(arena, config, names->items[i]->text.data, &jobs->items[jobs->count]);
    qsort(jobs->items, jobs->count, sizeof *jobs->items, compare_arrivals);
    return true;
}

#include "store/running.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/process/family.h"
#include "common/value/print.h"
#include "common/value/redact.h"

/* Brine's addition to a record, by which a reused pid is told from the job's own. */
#define BIRTHMARK "__birthmark"

static const char *folder_of(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->cachedir, "proc");
}

/* Without a dot, it is neither a way out of the folder nor a record that is still being written. */
static bool names_a_record(const char *jid)
{
    return *jid && !strpbrk(jid, "./");
}

static bool write_record(struct arena *arena, const struct config *config, const struct value *job,
                         struct error *err)
{
    const struct value *given = map_get(job, "jid");
    const char *jid = given ? value_str(arena, given) : "";
    const char *birthmark = family_birthmark(arena, getpid());
    const char *folder = folder_of(arena, config);
    struct value *record = value_map(arena);

    if (!names_a_record(jid))
        return error_set(err, "cannot record a job with the id '%s'", jid);
    if (!birthmark)
        return error_set(err, "cannot record job %s: /proc does not show this process", jid);
    map_update(record, redact_value_urls(arena, job)); /* saltutil.find_job returns it */
    map_set_int(record, "pid", getpid());
    map_set_text(record, BIRTHMARK, birthmark);
    return folder_make(folder, 0700, err) &&
           file_replace_unsynced(path_join(arena, folder, jid), msgpack_pack(arena, record), 0600, err);
}

bool running_record(const struct config *config, const struct value *job, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = write_record(arena, config, job, err);

    arena_free(arena);
    return ok;
}

void running_forget(const struct config *config, const char *jid)
{
    struct arena *arena = arena_new();

    if (names_a_record(jid))
        unlink(path_join(arena, folder_of(arena, config), jid));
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
    const char *birthmark = value_is(pid, VALUE_INT) ? family_birthmark(arena, (pid_t)pid->integer) : NULL;

    if (birthmark && value_is_text(map_remove(record, BIRTHMARK), birthmark))
        return record;
    unlink(path);
    return NULL;
}

struct value *running_list(struct arena *arena, const struct config *config, struct error *err)
{
    const char *folder = folder_of(arena, config);
    struct value *names = value_list(arena);
    struct value *jobs = value_list(arena);
    DIR *listing = opendir(folder);

    if (!listing)
        return errno == ENOENT || error_errno(err, "cannot read %s", folder) ? jobs : NULL;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (names_a_record(entry->d_name))
            list_append_text(names, entry->d_name);
    }
    closedir(listing);
    list_sort(names);
    for (size_t i = 0; i < names->count; i++) {
        const struct value *job =
            read_if_running(arena, path_join(arena, folder, names->items[i]->text.data));

        if (job && map_get(job, "pid")->integer != getpid())
            list_append(jobs, job);
    }
    return jobs;
}

#include "store/salt_jobs.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "crypto/digest.h"
#include "store/jid.h"

enum {
    JOB_LEVEL = 2, /* jobs/ab/cdef… */
};

static const struct value *with_earlier(struct arena *arena, const char *path, const struct value *minions)
{
    struct bytes packed;
    struct error missing;
    struct value *all =
        file_read(arena, path, &packed, &missing) ? msgpack_unpack(arena, packed, &missing) : NULL;

    if (!value_is(all, VALUE_LIST))
        return minions;
    list_extend(all, minions);
    return all;
}

bool salt_jobs_write(const struct config *config, const struct value *job, const struct value *minions,
                     struct error *err)
{
    struct arena *arena = arena_new();
    const char *hash = digest_hex(arena, config->hash_type, value_content(map_get(job, "jid")), err);
    const char *dir = hash ? arena_printf(arena, "%s/jobs/%.2s/%s", config->cachedir, hash, hash + 2) : NULL;
    bool ok = dir && dir_make(dir, 0700, err);

    if (ok) {
        const char *listed = path_join(arena, dir, ".minions.p");

        ok = file_replace_unsynced(path_join(arena, dir, ".load.p"), msgpack_pack(arena, job), 0600, err) &&
             file_replace_unsynced(listed, msgpack_pack(arena, with_earlier(arena, listed, minions)), 0600,
                                   err);
    }
    arena_free(arena);
    return ok;
}

/* The names of the directories in one, sorted. */
static struct value *subdirs(struct arena *arena, const char *path)
{
    struct value *names = value_list(arena);
    DIR *dir = opendir(path);

    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (entry->d_name[0] != '.' && dir_exists(path_join(arena, path, entry->d_name)))
            list_append_text(names, entry->d_name);
    }
    if (dir)
        closedir(dir);
    list_sort(names);
    return names;
}

struct value *salt_jobs_dirs(struct arena *arena, const struct config *config)
{
    const char *root = path_join(arena, config->cachedir, "jobs");
    const struct value *groups = subdirs(arena, root);
    struct value *dirs = value_list(arena);

    for (size_t i = 0; i < groups->count; i++) {
        const char *group = path_join(arena, root, groups->items[i]->text.data);
        const struct value *jobs = subdirs(arena, group);

        for (size_t each = 0; each < jobs->count; each++)
            list_append_text(dirs, path_join(arena, group, jobs->items[each]->text.data));
    }
    return dirs;
}

/* None for a file that is missing. */
static struct value *read_packed(struct arena *arena, const char *dir, const char *name, struct error *err)
{
    const char *path = path_join(arena, dir, name);
    struct bytes packed;

    if (!file_read(arena, path, &packed, err))
        return err->code == ENOENT ? value_null() : NULL;

    struct value *value = msgpack_unpack(arena, packed, err);

    return value || error_prefix(err, "%s", path) ? value : NULL;
}

static struct value *read_returns(struct arena *arena, const char *dir, struct error *err)
{
    const struct value *minions = subdirs(arena, dir);
    struct value *returns = value_map(arena);

    for (size_t i = 0; i < minions->count; i++) {
        const char *own = path_join(arena, dir, minions->items[i]->text.data);
        const struct value *stored = read_packed(arena, own, "return.p", err);
        const struct value *out = stored ? read_packed(arena, own, "out.p", err) : NULL;

        if (!out)
            return NULL;

        struct value *result = MAP_PICK(arena, stored, "return", "retcode", "success");

        if (!map_get(result, "return"))
            map_set(result, "return", stored); /* as old releases wrote it */
        if (!value_is_none(out))
            map_set(result, "out", out);
        if (!value_is_none(stored))
            map_put(returns, minions->items[i], result);
    }
    return returns;
}

struct value *salt_jobs_read(struct arena *arena, const char *dir, struct error *err)
{
    struct value *job = read_packed(arena, dir, ".load.p", err);
    const struct value *minions = job ? read_packed(arena, dir, ".minions.p", err) : NULL;
    const struct value *returns = minions ? read_returns(arena, dir, err) : NULL;
    struct value *whole = value_map(arena);
    struct stat status;

    if (!returns)
        return NULL;
    if (!jid_valid(value_content(map_get(job, "jid"))) || stat(dir, &status) == -1) {
        error_format(err, "%s has no .load.p with a job's id", dir);
        return NULL;
    }
    map_remove(job, "key"); /* the local key of the client that published it */
    map_set(whole, "job", job);
    map_set(whole, "minions", value_is(minions, VALUE_LIST) ? minions : map_keys(arena, returns));
    map_set_int(whole, "created", status.st_mtime);
    map_set(whole, "returns", returns);
    return whole;
}

void salt_jobs_expire(const struct config *config, int64_t before)
{
    struct arena *arena = arena_new();
    char *roots[] = {path_join(arena, config->cachedir, "jobs"), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);

    for (FTSENT *entry = walk ? fts_read(walk) : NULL; entry; entry = fts_read(walk)) {
        if (entry->fts_level < JOB_LEVEL)
            continue;
        if (entry->fts_level == JOB_LEVEL && entry->fts_statp->st_mtime >= before)
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DP)
            rmdir(entry->fts_path);
        else if (entry->fts_info != FTS_D)
            unlink(entry->fts_path);
    }
    if (walk)
        fts_close(walk);
    arena_free(arena);
}

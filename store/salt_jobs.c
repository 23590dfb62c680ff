#include "store/salt_jobs.h"

#include <fts.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "crypto/digest.h"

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
    const char *folder =
        hash ? arena_printf(arena, "%s/jobs/%.2s/%s", config->cachedir, hash, hash + 2) : NULL;
    bool ok = folder && folder_make(folder, 0700, err);

    if (ok) {
        const char *listed = path_join(arena, folder, ".minions.p");

        ok =
            file_replace_unsynced(path_join(arena, folder, ".load.p"), msgpack_pack(arena, job), 0600, err) &&
            file_replace_unsynced(listed, msgpack_pack(arena, with_earlier(arena, listed, minions)), 0600,
                                  err);
    }
    arena_free(arena);
    return ok;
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

#include "cluster/migrate.h"

#include "common/base/log.h"
#include "store/salt_jobs.h"
#include "transport/rpc/cluster.h"

enum {
    FULL_PARCEL = 4 << 20,
};

/* Moves `position` past the folders that it reads. */
static struct value *read_parcel(struct arena *arena, const struct value *folders, size_t *position,
                                 struct migration *migration)
{
    struct value *parcel = value_map(arena);
    struct value *jobs = value_list(arena);
    struct error err;

    while (*position < folders->count && arena_size(arena) < FULL_PARCEL) {
        const struct value *job = salt_jobs_read(arena, folders->items[(*position)++]->text.data, &err);

        if (!job) {
            log_warning("A job is not imported: %s", err.text);
            migration->skipped++;
            continue;
        }
        list_append(jobs, job);
        migration->migrated++;
        migration->returns += map_get(job, "returns")->count;
    }
    map_set(parcel, "jobs", jobs);
    return parcel;
}

bool migrate_salt_jobs(const struct config *config, struct migration *migration, struct error *err)
{
    struct arena *arena = arena_new();
    struct arena *scratch = arena_new();
    const struct value *folders = salt_jobs_folders(arena, config);
    bool ok = true;

    for (size_t position = 0; ok && position < folders->count; arena_reset(scratch)) {
        const struct value *parcel = read_parcel(scratch, folders, &position, migration);

        ok = migration->dry_run || cluster_ask_store(scratch, config, "import_jobs", parcel, err);
    }
    arena_free(scratch);
    arena_free(arena);
    return ok;
}

#include "cluster/migrate.h"

#include "common/base/log.h"
#include "store/salt_jobs.h"
#include "transport/rpc/cluster.h"

enum {
    FULL_BATCH = 4 << 20,
};

/* Moves `position` past the directories that it reads. */
static struct value *read_job_batch(struct arena *arena, const struct value *dirs, size_t *position,
                                    struct migration *migration)
{
    struct value *batch = value_map(arena);
    struct value *jobs = value_list(arena);
    struct error err;

    while (*position < dirs->count && arena_size(arena) < FULL_BATCH) {
        const struct value *job = salt_jobs_read(arena, dirs->items[(*position)++]->text.data, &err);

        if (!job) {
            log_warning("A job is not imported: %s", err.text);
            migration->skipped++;
            continue;
        }
        list_append(jobs, job);
        migration->migrated++;
        migration->returns += map_get(job, "returns")->count;
    }
    map_set(batch, "jobs", jobs);
    return batch;
}

bool migrate_salt_jobs(const struct config *config, struct migration *migration, struct error *err)
{
    struct arena *arena = arena_new();
    struct arena *scratch = arena_new();
    const struct value *dirs = salt_jobs_dirs(arena, config);
    bool ok = true;

    for (size_t position = 0; ok && position < dirs->count; arena_reset(scratch)) {
        const struct value *batch = read_job_batch(scratch, dirs, &position, migration);

        ok = migration->dry_run || cluster_ask_store(scratch, config, "import_jobs", batch, err);
    }
    arena_free(scratch);
    arena_free(arena);
    return ok;
}

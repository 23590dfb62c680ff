#include "modules/common/schedule/offline.h"

#include "common/config/drop_in.h"
#include "modules/common/schedule/job_spec.h"

/* Without the jobs that a Salt minion saves for itself. */
static struct value *saved_jobs(struct arena *arena, const struct config *config, struct error *err)
{
    const struct value *saved = drop_in_read(arena, config, SCHEDULE_DROP_IN, "schedule", err);
    struct value *jobs = value_map(arena);

    for (size_t i = 0; value_is(saved, VALUE_MAP) && i < saved->count; i++) {
        if (!bytes_starts_with(value_content(saved->entries[i].key), BYTES("__")))
            map_put(jobs, saved->entries[i].key, value_copy(arena, saved->entries[i].value));
    }
    return saved ? jobs : NULL;
}

struct value *offline_describe(struct arena *arena, const struct host *host, struct error *err)
{
    const struct value *own = saved_jobs(arena, host->config, err);
    const struct value *given = map_get(host->pillar, "schedule");
    const struct value *of_pillar = value_is(given, VALUE_MAP) ? value_copy(arena, given) : value_map(arena);
    struct value *all = value_map(arena);
    struct value *description = value_map(arena);

    if (!own)
        return NULL;
    map_update(all, of_pillar);
    map_update(all, own);
    map_set(description, "all", all);
    map_set(description, "pillar", of_pillar);
    map_set(description, "own", own);
    map_set(description, "saved", own);
    return description;
}

bool offline_put(struct arena *arena, const struct config *config, const char *name,
                 const struct value *entry, bool only_checks, struct error *err)
{
    struct value *jobs = saved_jobs(arena, config, err);

    if (!jobs || !job_spec_check_name(name, err) ||
        (entry->type == VALUE_MAP && !job_spec_parse(arena, entry, err)))
        return false;
    if (value_is_none(entry))
        map_remove(jobs, name);
    else
        map_set(jobs, name, entry);
    return only_checks || drop_in_write(config, SCHEDULE_DROP_IN, "schedule", jobs, err);
}

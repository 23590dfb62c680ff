#include "workers/store/changes.h"

#include "cluster/job_batch.h"
#include "cluster/minion_data.h"
#include "store/jobs.h"
#include "store/mine.h"
#include "store/minions.h"
#include "store/resources.h"
#include "store/usual_pillar.h"

static const struct value *save_job(struct database *database, const struct value *body,
                                    struct arena *arena UNUSED, struct error *err)
{
    return jobs_save(database, map_get(body, "job"), map_get(body, "minions"), err) ? value_null() : NULL;
}

static const struct value *save_return(struct database *database, const struct value *body,
                                       struct arena *arena UNUSED, struct error *err)
{
    bool is_first;

    return jobs_save_return(database, body, &is_first, err) ? value_bool(is_first) : NULL;
}

static const struct value *save_minion(struct database *database, const struct value *body,
                                       struct arena *arena UNUSED, struct error *err)
{
    bool ok = usual_pillar_save(database, body, err) && minion_data_stamp(database, body, PART_FACTS, err);

    return ok ? value_null() : NULL;
}

static const struct value *admit_minion(struct database *database, const struct value *body,
                                        struct arena *arena UNUSED, struct error *err)
{
    return usual_pillar_forget_other(database, map_cstring(body, "id"), err) ? value_null() : NULL;
}

static const struct value *start_minion(struct database *database, const struct value *body,
                                        struct arena *arena UNUSED, struct error *err)
{
    return usual_pillar_note_start(database, body, err) ? value_null() : NULL;
}

static const struct value *keep_minions(struct database *database, const struct value *body,
                                        struct arena *arena UNUSED, struct error *err)
{
    return minions_keep_only(database, body, err) ? value_null() : NULL;
}

static const struct value *clear_minions(struct database *database, const struct value *body,
                                         struct arena *arena UNUSED, struct error *err)
{
    bool ok = minions_clear(database, body, err) && minion_data_stamp(database, body, PART_FACTS, err) &&
              minion_data_stamp(database, body, PART_MINE, err);

    return ok ? value_null() : NULL;
}

static const struct value *change_mine(struct database *database, const struct value *body,
                                       struct arena *arena UNUSED, struct error *err)
{
    bool ok = mine_change(database, body, err) && minion_data_stamp(database, body, PART_MINE, err);

    return ok ? value_null() : NULL;
}

/* The reply lists the ids that are another minion's. */
static const struct value *save_resources(struct database *database, const struct value *body,
                                          struct arena *arena, struct error *err)
{
    struct value *refused = value_list(arena);
    bool ok = resources_replace(database, body, refused, err) &&
              minion_data_stamp(database, body, PART_RESOURCES, err);

    return ok ? refused : NULL;
}

static const struct value *import_minions(struct database *database, const struct value *body,
                                          struct arena *arena UNUSED, struct error *err)
{
    return minion_data_import(database, body, err) ? value_null() : NULL;
}

static const struct value *import_jobs(struct database *database, const struct value *body,
                                       struct arena *arena UNUSED, struct error *err)
{
    return job_batch_import(database, body, err) ? value_null() : NULL;
}

static const struct value *drop_jobs(struct database *database, const struct value *body, struct arena *arena,
                                     struct error *err)
{
    size_t dropped;

    return job_batch_drop(database, body, &dropped, err) ? value_int(arena, (int64_t)dropped) : NULL;
}

const struct value *change_apply(struct database *database, const char *op, const struct value *body,
                                 struct arena *arena, struct error *err)
{
#define AS_ROW(name) {#name, name},
    static const struct {
        const char *name;
        const struct value *(*apply)(struct database *database, const struct value *body, struct arena *arena,
                                     struct error *err);
    } known[] = {CHANGES(AS_ROW)};
    size_t i = 0;

    while (strcmp(known[i].name, op) != 0)
        i++;
    return known[i].apply(database, body, arena, err);
}

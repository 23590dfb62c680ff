#include "workers/store/changes.h"

#include "cluster/job_batch.h"
#include "cluster/minion_data.h"
#include "store/jobs.h"
#include "store/mine.h"
#include "store/minions.h"
#include "store/resources.h"
#include "store/usual_pillar.h"
#include "transport/rpc/store.h"

static const struct value *save_job(struct database *database, const struct value *body,
                                    struct arena *arena UNUSED, struct error *err)
{
    struct store_save_job change;
    bool ok =
        store_save_job_unpack(body, &change, err) && jobs_save(database, change.job, change.minions, err);

    return ok ? value_null() : NULL;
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
    struct store_save_minion change;
    bool ok = store_save_minion_unpack(body, &change, err) && usual_pillar_save(database, body, err) &&
              minion_data_stamp(database, change.id, PART_FACTS, change.stamp, err);

    return ok ? value_null() : NULL;
}

static const struct value *admit_minion(struct database *database, const struct value *body,
                                        struct arena *arena UNUSED, struct error *err)
{
    struct store_admit_minion change;
    bool ok =
        store_admit_minion_unpack(body, &change, err) && usual_pillar_forget_other(database, change.id, err);

    return ok ? value_null() : NULL;
}

static const struct value *start_minion(struct database *database, const struct value *body,
                                        struct arena *arena UNUSED, struct error *err)
{
    struct store_start_minion change;
    bool ok = store_start_minion_unpack(body, &change, err) && usual_pillar_note_start(database, body, err);

    return ok ? value_null() : NULL;
}

static const struct value *keep_minions(struct database *database, const struct value *body,
                                        struct arena *arena UNUSED, struct error *err)
{
    bool ok = (value_is(body, VALUE_LIST) || error_set(err, "the message 'keep_minions' must be a list")) &&
              minions_keep_only(database, body, err);

    return ok ? value_null() : NULL;
}

static const struct value *clear_minions(struct database *database, const struct value *body,
                                         struct arena *arena UNUSED, struct error *err)
{
    struct store_clear_minions change;
    bool ok = store_clear_minions_unpack(body, &change, err) && minions_clear(database, body, err);

    for (size_t i = 0; ok && i < change.ids->count; i++) {
        const char *id = value_content(change.ids->items[i]).data;

        ok = minion_data_stamp(database, id, PART_FACTS, change.stamp, err) &&
             minion_data_stamp(database, id, PART_MINE, change.stamp, err);
    }
    return ok ? value_null() : NULL;
}

static const struct value *change_mine(struct database *database, const struct value *body,
                                       struct arena *arena UNUSED, struct error *err)
{
    struct store_change_mine change;
    bool ok = store_change_mine_unpack(body, &change, err) && mine_change(database, body, err) &&
              minion_data_stamp(database, change.id, PART_MINE, change.stamp, err);

    return ok ? value_null() : NULL;
}

static const struct value *save_resources(struct database *database, const struct value *body,
                                          struct arena *arena, struct error *err)
{
    struct value *refused = value_list(arena);
    struct store_save_resources change;
    bool ok = store_save_resources_unpack(body, &change, err) &&
              resources_replace(database, body, refused, err) &&
              minion_data_stamp(database, change.id, PART_RESOURCES, change.stamp, err);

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

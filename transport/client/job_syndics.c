#include "transport/client/job_syndics.h"

#include "common/base/clock.h"
#include "common/base/log.h"

/* syndic/ID/salt/job/JID/new, with a further syndic/ID for each level between. */
bool job_syndics_is_list(struct bytes tag, const char *jid, struct bytes *syndic)
{
    struct bytes rest;
    struct bytes its_jid;

    return bytes_starts_with(tag, BYTES("syndic/")) &&
           bytes_cut(bytes_from(tag, strlen("syndic/")), BYTES("/salt/job/"), syndic, &rest) &&
           bytes_cut(rest, BYTES("/"), &its_jid, &rest) && bytes_is(its_jid, jid) && bytes_is(rest, "new");
}

static struct value *name_of(const struct job_syndics *syndics, const struct value *id)
{
    return value_printf(syndics->arena, "syndic/%s", value_content(id).data);
}

/* A listed resource may be answered for by its manager, so only the master below knows that it has it. */
static void seek_only(struct job_syndics *syndics, const struct value *missing)
{
    struct arena *arena = syndics->arena;
    struct value *still_missing = value_map(arena);

    for (size_t i = 0; i < missing->count; i++)
        map_put(still_missing, value_copy(arena, missing->items[i]), value_null());
    syndics->sought = map_keys(arena, map_subset(arena, still_missing, syndics->sought));
}

/*
 * `connected` is {id: whether it is}, from the master beside the syndic `above`, or with NULL from this
 * master.
 */
static void note_absent(struct job_syndics *syndics, const struct value *above, const struct value *connected)
{
    for (size_t i = 0; value_is(connected, VALUE_MAP) && i < connected->count; i++) {
        struct entry each = connected->entries[i];
        const struct value *id = above ? value_printf(syndics->arena, "%s/syndic/%s",
                                                      value_content(above).data, value_content(each.key).data)
                                       : each.key;
        bool is_absent = value_is(each.value, VALUE_BOOL) && !each.value->boolean;

        /*
         * A syndic that is reconnecting is removed by its list. From further down, that may have come first.
         */
        if (is_absent || (!above && value_is_none(each.value)))
            map_put(syndics->unreached, name_of(syndics, id),
                    value_text(syndics->arena,
                               "The syndic is not connected, so its minions did not get the job"));
        if (is_absent)
            log_warning("The syndic %s is not connected, so its minions do not get this job",
                        value_cstring(id));
    }
}

bool job_syndics_take_list(struct job_syndics *syndics, const struct value *syndic, const struct value *load)
{
    const char *refusal = map_cstring(load, JOB_REFUSAL);
    bool is_whole = value_truthy(map_get(load, JOB_LIST_IS_WHOLE));

    if (refusal)
        map_put(syndics->unreached, name_of(syndics, syndic),
                value_printf(syndics->arena, "The master below did not take the job: %s", refusal));
    else
        map_delete(syndics->unreached, name_of(syndics, syndic));
    note_absent(syndics, syndic, map_get(load, "syndics"));
    if (is_whole && syndics->is_list_target && value_is(map_get(load, "missing"), VALUE_LIST))
        seek_only(syndics, map_get(load, "missing"));
    if (!is_whole || !map_delete(syndics->pending, syndic) || syndics->pending->count)
        return false;
    syndics->due = 0;
    return true;
}

struct job_syndics *job_syndics_new(struct arena *arena, const struct config *config,
                                    const struct value *published, const struct value *only)
{
    const struct value *connected = map_get(published, "syndics");
    const struct value *sought = map_get(published, "sought");

    if (!connected)
        return NULL;

    struct job_syndics *syndics = arena_alloc(arena, sizeof *syndics);

    *syndics = (struct job_syndics){.arena = arena,
                                    .pending = value_map(arena),
                                    .due = clock_steady() + config->syndic_wait,
                                    .unreached = value_map(arena),
                                    .sought = sought ? sought : only,
                                    .is_list_target = sought != NULL};
    /*
     * With none pending, all of syndic_wait is waited out. A member of a cluster may not know every syndic.
     */
    for (size_t i = 0; !config->cluster_id && i < connected->count; i++)
        map_put(syndics->pending, connected->entries[i].key, value_null());
    note_absent(syndics, NULL, connected);
    return syndics;
}

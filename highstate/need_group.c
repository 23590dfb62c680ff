#include "highstate/need_group.h"

#include "highstate/result.h"

bool need_group_has_finished(struct need_group *group)
{
    const struct need *next = group->finished ? group->finished->next : group->members;

    for (; next && next->chunk->result; next = next->next)
        group->finished = next;
    return !next;
}

static struct need **append(struct arena *arena, struct need **end, const struct need *member)
{
    *end = arena_alloc(arena, sizeof **end);
    **end = (struct need){member->kind, member->chunk};
    return &(*end)->next;
}

static void sum_up(struct arena *arena, struct need_group *group)
{
    struct need **failed = &group->failed;
    struct need **notable = &group->notable;

    for (const struct need *member = group->members; member; member = member->next) {
        const struct chunk *chunk = member->chunk;
        bool has_failed = chunk->has_failed || result_kind(chunk->result) == RESULT_FAILED;

        if (has_failed)
            failed = append(arena, failed, member);
        if (has_failed || result_has_changes(chunk->result))
            notable = append(arena, notable, member);
        group->count++;
    }
    group->is_summed_up = true;
}

const struct need *need_group_deciding(struct arena *arena, struct need_group *group, enum need_kind kind,
                                       size_t *others)
{
    *others = 0;
    if (!need_group_has_finished(group)) /* as for a prediction */
        return group->members;
    if (!group->is_summed_up)
        sum_up(arena, group);

    bool minds_changes = kind != NEED_REQUIRE && kind != NEED_REQUIRE_ANY;
    const struct need *deciding = minds_changes ? group->notable : group->failed;

    *others = group->count;
    for (const struct need *member = deciding; member; member = member->next)
        --*others;
    return deciding;
}

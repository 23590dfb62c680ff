#include "highstate/requisite_group.h"

#include "highstate/result.h"

bool requisite_group_has_finished(struct requisite_group *group)
{
    const struct requisite *next = group->finished ? group->finished->next : group->members;

    for (; next && next->chunk->result; next = next->next)
        group->finished = next;
    return !next;
}

static struct requisite **append(struct arena *arena, struct requisite **end, const struct requisite *member)
{
    *end = arena_alloc(arena, sizeof **end);
    **end = (struct requisite){member->kind, member->chunk};
    return &(*end)->next;
}

static void sum_up(struct arena *arena, struct requisite_group *group)
{
    struct requisite **failed = &group->failed;
    struct requisite **notable = &group->notable;

    for (const struct requisite *member = group->members; member; member = member->next) {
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

const struct requisite *requisite_group_deciding(struct arena *arena, struct requisite_group *group,
                                                 enum requisite_kind kind, size_t *others)
{
    *others = 0;
    if (!requisite_group_has_finished(group)) /* as for a prediction */
        return group->members;
    if (!group->is_summed_up)
        sum_up(arena, group);

    bool wants_changes = kind != REQUISITE_REQUIRE && kind != REQUISITE_REQUIRE_ANY;
    const struct requisite *deciding = wants_changes ? group->notable : group->failed;

    *others = group->count;
    for (const struct requisite *member = deciding; member; member = member->next)
        --*others;
    return deciding;
}

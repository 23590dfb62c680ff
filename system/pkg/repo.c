#include "system/pkg/repo.h"
#include "common/base/redact.h"

const struct repo_kind *repo_kind_find(struct call *call)
{
    const struct package_manager *manager = manager_find(call);

    if (!manager)
        return NULL;
    return manager == &apt_manager ? &apt_repos : &dnf_repos;
}

bool repo_is_to_be_enabled(const struct call *call, bool now)
{
    const struct value *enabled = call_given(call, "enabled");

    if (enabled)
        return value_reads_true(enabled);
    return call_given(call, "disabled") ? !value_reads_true(call_value(call, "disabled")) : now;
}

struct value *repo_changes(const char *repo, const struct value *old, const struct value *new)
{
    struct value *changes = value_map(new->arena);
    struct value *keys = map_keys(new->arena, new);

    if (!old->count) {
        map_set_text(changes, "repo", repo);
        return changes;
    }
    list_extend(keys, map_keys(new->arena, old));
    for (size_t i = 0; i < keys->count; i++) {
        const struct value *before = map_find(old, keys->items[i]);
        const struct value *after = map_find(new, keys->items[i]);

        if (!before || !after || !value_equal(before, after))
            map_put(changes, keys->items[i],
                    str_ends(strlist_at(keys, i), "password") ? value_text(new->arena, REDACTED)
                                                              : old_and_new(new->arena, before, after));
    }
    return changes;
}

bool repo_refresh(struct call *call, const struct repo_kind *kind)
{
    pkg_db_make_refresh_due(call);
    return !kind->refreshes_at_once || !call_bool(call, "refresh") || !call_bool(call, "refresh_db") ||
           call_other(call, "pkg.refresh_db", NULL, NULL);
}

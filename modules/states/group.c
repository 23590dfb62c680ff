/* The state module group: groups. */
#include "modules/states/common/report.h"
#include "system/accounts.h"

static struct value *named(const struct call *call, const char *argument)
{
    return strlist_from(call->arena, call_names(call, argument));
}

/* NULL if the members are right already. */
static struct value *other_members(const struct call *call, const struct value *group)
{
    const struct value *now = group->count ? map_get(group, "members") : value_list(call->arena);
    struct value *wanted =
        call_given(call, "members") ? named(call, "members") : strlist_without(now, named(call, "delusers"));

    list_extend(wanted, strlist_without(named(call, "addusers"), wanted));
    return strlist_same_set(now, wanted) ? NULL : wanted;
}

static bool apply(struct call *call, bool exists, const struct value *changes)
{
    const char *name = call_cstring(call, "name");
    const struct value *members = map_get(changes, "members");

    if (!exists && !account_add_group(call))
        return false;
    if (exists && map_get(changes, "gid") &&
        !account_change(call,
                        STRLIST(call->arena, "groupmod", "--gid",
                                str_of(call->arena, map_get(changes, "gid")),
                                call_bool(call, "non_unique") ? "--non-unique" : NULL),
                        name))
        return false;
    return !members || account_set_members(call, name, members);
}

static struct value *group_present(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *group = account_of_group(call, name);
    const struct value *members = other_members(call, group);
    struct value *changes = value_map(call->arena);

    if (!account_check(call))
        return NULL;
    if (call_given(call, "members") && (call_bool(call, "addusers") || call_bool(call, "delusers")))
        return call_fail(call,
                         "Conflicting options: members cannot be used together with addusers or delusers");
    if (strlist_without(named(call, "addusers"), named(call, "delusers"))->count !=
        named(call, "addusers")->count)
        return call_fail(call, "The same user cannot be added and deleted");
    if (call_given(call, "gid") &&
        !(group->count && value_equal(map_get(group, "gid"), call_value(call, "gid"))))
        map_set(changes, "gid", call_value(call, "gid"));
    if (members)
        map_set(changes, "members", members);
    if (group->count && !changes->count)
        return state_good(call, "The group %s needs no change", name);
    if (call_is_test(call))
        return state_changes(
            state_pending(call, "Group %s set to be %s", name, group->count ? "changed" : "added"), changes);
    if (!apply(call, group->count, changes)) {
        const struct value *now = account_of_group(call, name);

        return value_equal(now, group) ? NULL : state_changes(state_failed(call, "%s", call->err->text), now);
    }
    return group->count
               ? state_changes(state_good(call, "Updated group %s", name), changes)
               : state_changes(state_good(call, "New group %s created", name), account_of_group(call, name));
}

static struct value *group_absent(struct call *call)
{
    const char *name = call_cstring(call, "name");

    if (!account_of_group(call, name)->count)
        return state_good(call, "Group not present");
    if (call_is_test(call))
        return state_pending(call, "Would remove the group %s", name);
    return account_delete_group(call)
               ? state_change_text(state_good(call, "Removed group %s", name), name, "")
               : NULL;
}

static const struct function functions[] = {
    {"present", group_present,
     PARAMS(NEW_GROUP_PARAMS, OPTIONAL("addusers", PARAM_ANY, "None"),
            OPTIONAL("delusers", PARAM_ANY, "None"), OPTIONAL("members", PARAM_ANY, "None")),
     "Have a group, with this number and these members."},
    {"absent", group_absent, PARAMS(STATE_NAME, OPTIONAL("local", PARAM_BOOL, "False")), "Remove a group.",
     DELETES("")},
    {0},
};

const struct module state_group = {"group", functions};

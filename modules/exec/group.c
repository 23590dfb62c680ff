/* The execution module group: the machine's groups. */
#include "system/accounts.h"

static struct value *group_info(struct call *call)
{
    return account_of_group(call, call_cstring(call, "name"));
}

static struct value *group_getent(struct call *call)
{
    struct value *groups = account_group_names(call);

    for (size_t i = 0; i < groups->count; i++)
        groups->items[i] = account_of_group(call, strlist_at(groups, i));
    return groups;
}

static struct value *group_add(struct call *call)
{
    return true_or_failure(account_add_group(call));
}

static struct value *group_delete(struct call *call)
{
    return true_or_failure(account_delete_group(call));
}

static struct value *group_chgid(struct call *call)
{
    return true_or_failure(account_change(call,
                                          STRLIST(call->arena, "groupmod", "--gid", call_cstring(call, "gid"),
                                                  call_bool(call, "non_unique") ? "--non-unique" : NULL),
                                          call_cstring(call, "name")));
}

static struct value *group_members(struct call *call)
{
    return true_or_failure(
        account_set_members(call, call_cstring(call, "name"), argument_strlist(call, "members_list")));
}

/* adduser and deluser. */
static struct value *group_change_member(struct call *call)
{
    const struct value *user = STRLIST(call->arena, call_cstring(call, "username"));
    struct value *members = strlist_without(list_within(group_info(call), "members"), user);

    if (str_is(call->function->name, "adduser"))
        list_extend(members, user);
    return true_or_failure(account_set_members(call, call_cstring(call, "name"), members));
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define ROOT OPTIONAL("root", PARAM_CSTRING, "None")

static const struct function functions[] = {
    {"add", group_add, PARAMS(NEW_GROUP_PARAMS, ROOT), "Add a group."},
    {"adduser", group_change_member, PARAMS(NAME, REQUIRED("username", PARAM_CSTRING), ROOT),
     "Make a user a member of a group."},
    {"chgid", group_chgid,
     PARAMS(NAME, REQUIRED("gid", PARAM_CSTRING), ROOT, OPTIONAL("non_unique", PARAM_BOOL, "False")),
     "Change a group's number."},
    {"delete", group_delete, PARAMS(NAME, ROOT, OPTIONAL("local", PARAM_BOOL, "False")), "Delete a group."},
    {"deluser", group_change_member, PARAMS(NAME, REQUIRED("username", PARAM_CSTRING), ROOT),
     "Take a user out of a group."},
    {"getent", group_getent, PARAMS(OPTIONAL("refresh", PARAM_BOOL, "False"), ROOT), "Describe every group."},
    {"info", group_info, PARAMS(NAME, ROOT),
     "Return a group's number and members, or {} if there is no such group."},
    {"members", group_members, PARAMS(NAME, REQUIRED("members_list", PARAM_ANY), ROOT),
     "Set a group's members."},
    {0},
};

const struct module exec_group = {"group", functions};

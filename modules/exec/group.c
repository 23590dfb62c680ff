/* The machine's groups. */
#include "system/accounts.h"

static struct value *group_info(struct call *call)
{
    return account_of_group(call, call_cstring(call, "name"));
}

static struct value *group_getent(struct call *call)
{
    struct value *groups = account_group_names(call);

    for (size_t i = 0; i < groups->count; i++)
        groups->items[i] = account_of_group(call, word_at(groups, i));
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
                                          WORDS(call->arena, "groupmod", "--gid", call_cstring(call, "gid"),
                                                call_bool(call, "non_unique") ? "--non-unique" : NULL),
                                          call_cstring(call, "name")));
}

static struct value *group_members(struct call *call)
{
    return true_or_failure(
        account_set_members(call, call_cstring(call, "name"), argument_words(call, "members_list")));
}

/* adduser and deluser. */
static struct value *group_change_member(struct call *call)
{
    const struct value *user = WORDS(call->arena, call_cstring(call, "username"));
    struct value *members = words_without(list_within(group_info(call), "members"), user);

    if (str_is(call->function->name, "adduser"))
        list_extend(members, user);
    return true_or_failure(account_set_members(call, call_cstring(call, "name"), members));
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define ROOT MAYBE_TEXT("root")

static const struct function functions[] = {
    {"add", group_add, PARAMS(NEW_GROUP_PARAMS, ROOT), "Add a group."},
    {"adduser", group_change_member, PARAMS(NAME, NEEDS_TEXT("username"), ROOT), "Add a user to a group."},
    {"chgid", group_chgid, PARAMS(NAME, NEEDS_TEXT("gid"), ROOT, SWITCH_OFF("non_unique")),
     "Change a group's number."},
    {"delete", group_delete, PARAMS(NAME, ROOT, SWITCH_OFF("local")), "Delete a group."},
    {"deluser", group_change_member, PARAMS(NAME, NEEDS_TEXT("username"), ROOT),
     "Take a user out of a group."},
    {"getent", group_getent, PARAMS(SWITCH_OFF("refresh"), ROOT), "Describe every group."},
    {"info", group_info, PARAMS(NAME, ROOT),
     "Return a group's number and members, or {} if there is no such group."},
    {"members", group_members, PARAMS(NAME, REQUIRED("members_list", PARAM_ANY), ROOT),
     "Set a group's members."},
    {0},
};

const struct module exec_group = {"group", functions};

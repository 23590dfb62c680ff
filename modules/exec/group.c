/* The machine's groups. */
#include <grp.h>

#include "modules/exec/accounts/accounts.h"

static struct value *group_info(struct call *call)
{
    return account_of_group(call->arena, call_cstring(call, "name"));
}

static struct value *group_getent(struct call *call)
{
    struct value *groups = value_list(call->arena);

    setgrent();
    for (const struct group *group = getgrent(); group; group = getgrent())
        list_append_text(groups, group->gr_name);
    endgrent();
    for (size_t i = 0; i < groups->count; i++)
        groups->items[i] = account_of_group(call->arena, word_at(groups, i));
    return groups;
}

static struct value *group_add(struct call *call)
{
    return true_or_failure(account_add_group(call));
}

/* The row's `data` is the command, which the second parameter follows. */
static struct value *group_change(struct call *call)
{
    const struct param *second = &call->function->params[1];
    struct value *words = words_split(call->arena, call->function->data);

    if (second->kind == PARAM_PLAIN)
        WORDS_ADD(words, words_join(words_from(call->arena, call_value(call, second->name)), ","));
    return true_or_failure(account_change(call, words, call_cstring(call, "name")));
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define ROOT LACKING("root", "None")
#define TAKES(second) PARAMS(NAME, REQUIRED(second, PARAM_ANY), ROOT)

static const struct function functions[] = {
    {"add", group_add, PARAMS(NEW_GROUP_PARAMS, ROOT), "Add a group."},
    {"adduser", group_change, TAKES("username"), "Add a user to a group.", .data = "gpasswd --add"},
    {"chgid", group_change, TAKES("gid"), "Change a group's number.", .data = "groupmod --gid"},
    {"delete", group_change, PARAMS(NAME, ROOT), "Delete a group.", .data = "groupdel"},
    {"deluser", group_change, TAKES("username"), "Take a user out of a group.", .data = "gpasswd --delete"},
    {"getent", group_getent, PARAMS(SWITCH_OFF("refresh"), ROOT), "Describe every group."},
    {"info", group_info, PARAMS(NAME, ROOT),
     "Return a group's number and members, or {} if there is no such group."},
    {"members", group_change, TAKES("members_list"), "Set a group's members.", .data = "gpasswd --members"},
    {0},
};

const struct module exec_group = {"group", functions};

/* The execution module user: the machine's users. */
#include "system/accounts.h"
#include "system/file/perms.h"

static struct value *user_info(struct call *call)
{
    return account_of_user(call, call_cstring(call, "name"));
}

static struct value *user_list_groups(struct call *call)
{
    return list_within(user_info(call), "groups");
}

static struct value *user_primary_group(struct call *call)
{
    const struct value *gid = map_get(user_info(call), "gid");

    return gid ? perms_group_name(call->arena, (gid_t)gid->integer)
               : call_fail(call, "there is no user %s", call_cstring(call, "name"));
}

static struct value *user_list_users(struct call *call)
{
    struct value *names = account_user_names(call);

    list_sort(names);
    return names;
}

static struct value *user_getent(struct call *call)
{
    struct value *users = user_list_users(call);

    for (size_t i = 0; i < users->count; i++)
        users->items[i] = account_of_user(call, strlist_at(users, i));
    return users;
}

static struct value *user_add(struct call *call)
{
    return true_or_failure(account_add_user(call, strlist_from(call->arena, call_names(call, "groups"))));
}

static struct value *modify(struct call *call, struct value *words)
{
    return true_or_failure(account_change(call, words, call_cstring(call, "name")));
}

static struct value *user_delete(struct call *call)
{
    return true_or_failure(account_delete_user(call, call_bool(call, "remove")));
}

/* The row's `data` is usermod's flag for the second parameter. */
static struct value *user_change(struct call *call)
{
    return modify(call, STRLIST(call->arena, "usermod", call->function->data,
                                call_cstring(call, call->function->params[1].name)));
}

static struct value *user_chhome(struct call *call)
{
    return modify(call, STRLIST(call->arena, "usermod", "--home", call_cstring(call, "home"),
                                call_bool(call, "persist") ? "--move-home" : NULL));
}

static struct value *user_chgroups(struct call *call)
{
    return modify(call, STRLIST(call->arena, "usermod", "--groups",
                                strlist_join(strlist_from(call->arena, call_names(call, "groups")), ","),
                                call_bool(call, "append") ? "--append" : NULL));
}

static struct value *user_change_gecos(struct call *call)
{
    const char *field = call->function->params[1].name;
    struct value *wanted = value_map(call->arena);

    map_set(wanted, field, call_value(call, field));

    const char *gecos = account_gecos(call, user_info(call), wanted);

    return gecos ? modify(call, STRLIST(call->arena, "usermod", "--comment", gecos)) : NULL;
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define ROOT OPTIONAL("root", PARAM_CSTRING, "None")
#define SETS(field) PARAMS(NAME, REQUIRED(field, PARAM_CSTRING), ROOT)

static const struct function functions[] = {
    {"add", user_add, PARAMS(NEW_USER_PARAMS, ROOT, OPTIONAL("loginclass", PARAM_ANY, "None")),
     "Add a user."},
    {"chfullname", user_change_gecos, SETS("fullname"), "Change a user's full name."},
    {"chgid", user_change, SETS("gid"), "Change a user's own group.", .data = "--gid"},
    {"chgroups", user_chgroups,
     PARAMS(NAME, REQUIRED("groups", PARAM_ANY), OPTIONAL("append", PARAM_BOOL, "False"), ROOT),
     "Set a user's other groups, or add to them."},
    {"chhome", user_chhome,
     PARAMS(NAME, REQUIRED("home", PARAM_CSTRING), OPTIONAL("persist", PARAM_BOOL, "False"), ROOT),
     "Change a user's home; with persist, move what is in it."},
    {"chhomephone", user_change_gecos, SETS("homephone"), "Change a user's home phone."},
    {"chother", user_change_gecos, SETS("other"), "Change the last part of a user's comment."},
    {"chroomnumber", user_change_gecos, SETS("roomnumber"), "Change a user's room."},
    {"chshell", user_change, SETS("shell"), "Change a user's shell.", .data = "--shell"},
    {"chuid", user_change, SETS("uid"), "Change a user's number.", .data = "--uid"},
    {"chworkphone", user_change_gecos, SETS("workphone"), "Change a user's work phone."},
    {"delete", user_delete,
     PARAMS(NAME, OPTIONAL("remove", PARAM_BOOL, "False"), OPTIONAL("force", PARAM_BOOL, "False"), ROOT,
            OPTIONAL("local", PARAM_BOOL, "False")),
     "Delete a user; with remove, the home too."},
    {"getent", user_getent, PARAMS(OPTIONAL("refresh", PARAM_BOOL, "False"), ROOT), "Describe every user."},
    {"info", user_info, PARAMS(NAME, ROOT),
     "Return a user's ids, groups, home, shell and full name, or {} if there is no such user."},
    {"list_groups", user_list_groups, PARAMS(NAME), "List a user's groups."},
    {"list_users", user_list_users, PARAMS(ROOT), "List the users."},
    {"primary_group", user_primary_group, PARAMS(NAME), "Return a user's own group."},
    {"rename", user_change, SETS("new_name"), "Rename a user.", .data = "--login"},
    {0},
};

const struct module exec_user = {"user", functions};

/* The machine's users. */
#include <grp.h>
#include <pwd.h>

#include "common/registry/module.h"

static const char *const gecos_fields[] = {"fullname", "roomnumber", "workphone", "homephone"};

static struct value *groups_of(struct arena *arena, const char *name, gid_t own)
{
    struct value *names = value_map(arena);
    int count = 0;

    getgrouplist(name, own, &own, &count);

    int room = count;
    gid_t *gids = arena_array(arena, (size_t)room, sizeof *gids);

    getgrouplist(name, own, gids, &count);
    for (int i = 0; i < count && i < room; i++) {
        const struct group *group = getgrgid(gids[i]);

        if (group)
            map_set(names, group->gr_name, value_null());
    }
    return map_keys(arena, map_sorted(arena, names));
}

static struct value *user_list_groups(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct passwd *user = getpwnam(name);

    return user ? groups_of(call->arena, name, user->pw_gid) : value_list(call->arena);
}

static struct value *user_info(struct call *call)
{
    const struct passwd *user = getpwnam(call_cstring(call, "name"));
    struct value *info = value_map(call->arena);
    struct bytes field;

    if (!user)
        return info;

    struct bytes gecos = bytes_of(user->pw_gecos);

    map_set_int(info, "gid", user->pw_gid);
    map_set(info, "groups", value_null());
    map_set_text(info, "home", user->pw_dir);
    map_set_text(info, "name", user->pw_name);
    map_set_text(info, "passwd", user->pw_passwd);
    map_set_text(info, "shell", user->pw_shell);
    map_set_int(info, "uid", user->pw_uid);
    for (size_t i = 0; i < COUNT_OF(gecos_fields); i++) {
        bytes_cut(gecos, BYTES(","), &field, &gecos);
        map_set(info, gecos_fields[i], value_string(call->arena, field));
    }
    map_set(info, "other", value_string(call->arena, gecos));
    map_set(info, "groups", user_list_groups(call)); /* last, since it overwrites `user` */
    return info;
}

static struct value *user_list_users(struct call *call)
{
    struct value *names = value_list(call->arena);

    setpwent();
    for (const struct passwd *user = getpwent(); user; user = getpwent())
        list_append_text(names, user->pw_name);
    endpwent();
    list_sort(names);
    return names;
}

static const struct function functions[] = {
    {"info", user_info, PARAMS(REQUIRED("name", PARAM_CSTRING), LACKING("root", "None")),
     "Return a user's ids, groups, home, shell and full name, or {} if there is no such user."},
    {"list_groups", user_list_groups, PARAMS(REQUIRED("name", PARAM_CSTRING)), "List a user's groups."},
    {"list_users", user_list_users, PARAMS(LACKING("root", "None")), "List the users."},
    {0},
};

const struct module exec_user = {"user", functions};

#include "modules/exec/accounts/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <shadow.h>

static const char *const gecos_fields[] = {GECOS_FIELDS};

static struct value *groups_of(struct arena *arena, const char *name, gid_t own)
{
    struct value *names = value_list(arena);
    int count = 0;

    getgrouplist(name, own, &own, &count);

    int room = count;
    gid_t *gids = arena_array(arena, (size_t)room, sizeof *gids);

    getgrouplist(name, own, gids, &count);
    for (int i = 0; i < count && i < room; i++) {
        const struct group *group = getgrgid(gids[i]);

        if (group)
            list_append_text(names, group->gr_name);
    }
    return words_distinct(names);
}

struct value *account_of_user(struct arena *arena, const char *name)
{
    const struct passwd *user = getpwnam(name);
    struct value *info = value_map(arena);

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
        struct bytes field = gecos;

        if (i + 1 < COUNT_OF(gecos_fields))
            bytes_cut(gecos, BYTES(","), &field, &gecos);
        map_set(info, gecos_fields[i], value_string(arena, field));
    }
    map_set(info, "groups", groups_of(arena, name, user->pw_gid)); /* last, since it may overwrite `user` */
    return info;
}

struct value *account_of_group(struct arena *arena, const char *name)
{
    const struct group *group = getgrnam(name);
    struct value *info = value_map(arena);

    if (!group)
        return info;
    map_set_text(info, "name", group->gr_name);
    map_set_text(info, "passwd", group->gr_passwd);
    map_set_int(info, "gid", group->gr_gid);

    struct value *members = list_within(info, "members");

    for (char *const *member = group->gr_mem; *member; member++)
        list_append_text(members, *member);
    return info;
}

struct value *account_of_shadow(struct arena *arena, const char *name)
{
    const struct spwd *entry = getspnam(name);
    struct value *info = value_map(arena);

    if (!entry)
        return info;
    map_set_text(info, "name", entry->sp_namp);
    map_set_text(info, "passwd", entry->sp_pwdp);
    map_set_int(info, "lstchg", entry->sp_lstchg);
    map_set_int(info, "min", entry->sp_min);
    map_set_int(info, "max", entry->sp_max);
    map_set_int(info, "warn", entry->sp_warn);
    map_set_int(info, "inact", entry->sp_inact);
    map_set_int(info, "expire", entry->sp_expire);
    return info;
}

const char *account_gecos(struct call *call, const struct value *user, const struct value *wanted)
{
    struct value *parts = value_list(call->arena);

    for (size_t i = 0; i < COUNT_OF(gecos_fields); i++) {
        const char *text =
            str_of(call->arena, map_get(map_get(wanted, gecos_fields[i]) ? wanted : user, gecos_fields[i]));

        if (text && i + 1 < COUNT_OF(gecos_fields) && strchr(text, ',')) {
            error_format(call->err, "Unsupported char ',' in %s", gecos_fields[i]);
            return NULL;
        }
        list_append_text(parts, text ? text : "");
    }
    while (parts->count && !*word_at(parts, parts->count - 1))
        parts->count--;
    return words_join(parts, ",");
}

bool account_set_hash(struct call *call, const char *name, const char *hash)
{
    if (strpbrk(name, ":\n") || strpbrk(hash, ":\n"))
        return error_set(call->err, "a name or a hash cannot hold a colon or a line break");
    if (!*hash)
        return account_change(call, WORDS(call->arena, "passwd", "--delete"), name);
    return tool_output(call, &(struct tool){WORDS(call->arena, "chpasswd", "--encrypted"),
                                            .input = arena_printf(call->arena, "%s:%s\n", name, hash)}) !=
           NULL;
}

bool account_change(struct call *call, struct value *words, const char *name)
{
    return tool_check_name(call, name) && tool_output(call, &(struct tool){WORDS_ADD(words, name)});
}

bool account_add_user(struct call *call, const struct value *groups)
{
    struct arena *arena = call->arena;
    const char *name = call_cstring(call, "name");
    const char *gid = str_of(arena, call_given(call, "gid"));
    struct value *words = WORDS(
        arena, "useradd", call_bool(call, "createhome") ? "--create-home" : "--no-create-home",
        call_bool(call, "system") ? "--system" : NULL, call_bool(call, "nologinit") ? "--no-log-init" : NULL,
        call_given(call, "uid") && !call_bool(call, "unique") ? "--non-unique" : NULL);
    struct value *fields = value_map(arena);

    for (size_t i = 0; i < COUNT_OF(gecos_fields); i++)
        map_set(fields, gecos_fields[i], call_value(call, gecos_fields[i]));

    const char *gecos = account_gecos(call, NULL, fields);
    bool wants_own_group = !call_given(call, "usergroup") || call_bool(call, "usergroup");

    /* useradd would refuse to make a group that is there already. */
    if (!gid && wants_own_group && getgrnam(name))
        gid = name;
    if (!gid && call_given(call, "usergroup"))
        WORDS_ADD(words, wants_own_group ? "--user-group" : "--no-user-group");
    words_add_option(words, "--gid", gid);
    words_add_option(words, "--uid", str_of(arena, call_given(call, "uid")));
    words_add_option(words, "--home-dir", call_bool(call, "home") ? call_cstring(call, "home") : NULL);
    words_add_option(words, "--shell", call_bool(call, "shell") ? call_cstring(call, "shell") : NULL);
    words_add_option(words, "--groups", groups->count ? words_join(groups, ",") : NULL);
    words_add_option(words, "--comment", gecos);
    return gecos && account_change(call, words, name);
}

bool account_add_group(struct call *call)
{
    struct value *words =
        WORDS(call->arena, "groupadd", call_bool(call, "system") ? "--system" : NULL,
              call_given(call, "gid") && call_bool(call, "non_unique") ? "--non-unique" : NULL);

    words_add_option(words, "--gid", str_of(call->arena, call_given(call, "gid")));
    return account_change(call, words, call_cstring(call, "name"));
}

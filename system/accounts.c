#include "system/accounts.h"

#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <stdio.h>

#include "system/arguments.h"

static const char *const gecos_fields[] = {GECOS_FIELDS};

static bool is_local(const struct call *call)
{
    return declared_bool(call, "local");
}

static const char *root_of(const struct call *call)
{
    const struct value *root = call_if_declared(call, "root");

    return value_truthy(root) ? value_cstring(root) : NULL;
}

static bool reads_files(const struct call *call)
{
    return root_of(call) || is_local(call);
}

/* NULL if it cannot be read. It lasts until the next is opened, so that a long list uses one descriptor. */
static FILE *open_table(const struct call *call, const char *name)
{
    static FILE *table;

    if (table)
        fclose(table);
    table = fopen(arena_printf(call->arena, "%s/etc/%s", root_of(call) ? root_of(call) : "", name), "re");
    return table;
}

static struct value *members_of(struct arena *arena, const struct group *group)
{
    struct value *members = value_list(arena);

    for (char *const *member = group->gr_mem; *member; member++)
        list_append_text(members, *member);
    return members;
}

static struct value *groups_of(const struct call *call, const char *name, gid_t own)
{
    struct value *names = value_list(call->arena);
    FILE *table = root_of(call) ? open_table(call, "group") : NULL;
    int count = 0;

    for (const struct group *group; table && (group = fgetgrent(table));) {
        if (group->gr_gid == own || strlist_has(members_of(call->arena, group), name))
            list_append_text(names, group->gr_name);
    }
    if (root_of(call))
        return strlist_distinct(names);
    getgrouplist(name, own, &own, &count);

    int room = count;
    gid_t *gids = arena_array(call->arena, (size_t)room, sizeof *gids);

    getgrouplist(name, own, gids, &count);
    for (int i = 0; i < count && i < room; i++) {
        const struct group *group = getgrgid(gids[i]);

        if (group)
            list_append_text(names, group->gr_name);
    }
    return strlist_distinct(names);
}

struct value *account_of_user(const struct call *call, const char *name)
{
    struct arena *arena = call->arena;
    FILE *table = reads_files(call) ? open_table(call, "passwd") : NULL;
    const struct passwd *user = reads_files(call) ? NULL : getpwnam(name);
    struct value *info = value_map(arena);

    while (table && (user = fgetpwent(table)) && !str_is(user->pw_name, name))
        continue;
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
    map_set(info, "groups", groups_of(call, name, user->pw_gid)); /* last, since it may overwrite `user` */
    return info;
}

struct value *account_of_group(const struct call *call, const char *name)
{
    FILE *table = reads_files(call) ? open_table(call, "group") : NULL;
    const struct group *group = reads_files(call) ? NULL : getgrnam(name);
    struct value *info = value_map(call->arena);

    while (table && (group = fgetgrent(table)) && !str_is(group->gr_name, name))
        continue;
    if (!group)
        return info;
    map_set_text(info, "name", group->gr_name);
    map_set_text(info, "passwd", group->gr_passwd);
    map_set_int(info, "gid", group->gr_gid);
    map_set(info, "members", members_of(call->arena, group));
    return info;
}

struct value *account_of_shadow(const struct call *call, const char *name)
{
    FILE *table = reads_files(call) ? open_table(call, "shadow") : NULL;
    const struct spwd *entry = reads_files(call) ? NULL : getspnam(name);
    struct value *info = value_map(call->arena);

    while (table && (entry = fgetspent(table)) && !str_is(entry->sp_namp, name))
        continue;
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

struct value *account_user_names(const struct call *call)
{
    FILE *table = reads_files(call) ? open_table(call, "passwd") : NULL;
    struct value *names = value_list(call->arena);

    setpwent();
    for (const struct passwd *user;
         (table || !reads_files(call)) && (user = table ? fgetpwent(table) : getpwent());)
        list_append_text(names, user->pw_name);
    endpwent();
    return names;
}

struct value *account_group_names(const struct call *call)
{
    FILE *table = reads_files(call) ? open_table(call, "group") : NULL;
    struct value *names = value_list(call->arena);

    setgrent();
    for (const struct group *group;
         (table || !reads_files(call)) && (group = table ? fgetgrent(table) : getgrent());)
        list_append_text(names, group->gr_name);
    endgrent();
    return names;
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
        if (!field_check(gecos_fields[i], text, FIELD_OF_PASSWD, call->err))
            return NULL;
        list_append_text(parts, text ? text : "");
    }
    while (parts->count && !*strlist_at(parts, parts->count - 1))
        parts->count--;
    return strlist_join(parts, ",");
}

bool account_check(struct call *call)
{
    static const char *const texts[] = {"home", "shell", GECOS_FIELDS};
    static const char *const lists[] = {"groups", "optional_groups", "members", "addusers"};
    bool ok =
        field_check("name", call_cstring(call, "name"), FIELD(.never = ":,", .not_first = "-+#"), call->err);

    for (size_t i = 0; ok && i < COUNT_OF(texts); i++)
        ok = field_check(texts[i], str_of(call->arena, call_if_declared(call, texts[i])), FIELD_OF_PASSWD,
                         call->err);
    for (size_t i = 0; ok && i < COUNT_OF(lists); i++)
        ok = field_check_value(call->arena, lists[i], call_if_declared(call, lists[i]), FIELD_OF_PASSWD,
                               call->err);
    return ok && (declared_bool(call, "hash_password") ||
                  field_check("password", str_of(call->arena, call_if_declared(call, "password")),
                              FIELD_OF_PASSWD, call->err));
}

static struct value *with_root(const struct call *call, struct value *words)
{
    strlist_add_option(words, "--root", root_of(call));
    return words;
}

bool account_set_hash(struct call *call, const char *name, const char *hash)
{
    if (!field_check("name", name, FIELD_OF_PASSWD, call->err) ||
        !field_check("password", hash, FIELD_OF_PASSWD, call->err))
        return false;
    if (!*hash)
        return account_change(call, STRLIST(call->arena, "passwd", "--delete"), name);
    return tool_output(call, &(struct tool){with_root(call, STRLIST(call->arena, "chpasswd", "--encrypted")),
                                            .input = arena_printf(call->arena, "%s:%s\n", name, hash)}) !=
           NULL;
}

/* useradd makes a home through any link, usermod moves one, and userdel removes one. */
static bool check_home(struct call *call, const struct value *words, const char *name)
{
    if (root_of(call) || !strstr(strlist_at(words, 0), "user"))
        return true;
    for (size_t i = 0; i + 1 < words->count; i++) {
        if ((str_is(strlist_at(words, i), "-d") || str_is(strlist_at(words, i), "--home")) &&
            !tool_check_path(call, NULL, strlist_at(words, i + 1)))
            return false;
    }
    return !(strlist_has(words, "--move-home") ||
             (str_ends(strlist_at(words, 0), "userdel") && strlist_has(words, "-r"))) ||
           tool_check_path(call, NULL, map_cstring(account_of_user(call, name), "home"));
}

bool account_change(struct call *call, struct value *words, const char *name)
{
    return tool_check_name(call, name) && account_check(call) && check_home(call, words, name) &&
           tool_output(call, &(struct tool){STRLIST_ADD(with_root(call, words), name)});
}

/* shadow's programs refuse a name that a directory service has, and libuser's do not. */
static bool uses_libuser(const struct call *call)
{
    return is_local(call) && !root_of(call);
}

static struct value *adding_command(const struct call *call, bool has_gid)
{
    bool libuser = uses_libuser(call);
    struct value *words =
        STRLIST(call->arena, libuser ? "luseradd" : "useradd", call_bool(call, "system") ? "-r" : NULL,
                call_bool(call, "createhome") ? NULL : "-M");
    bool own_group = call_bool(call, "usergroup");

    if (!has_gid && call_given(call, "usergroup"))
        STRLIST_ADD(words, libuser     ? own_group ? NULL : "-n"
                           : own_group ? "--user-group"
                                       : "--no-user-group");
    if (libuser)
        return words;
    return STRLIST_ADD(words, call_bool(call, "createhome") ? "--create-home" : NULL,
                       call_bool(call, "nologinit") ? "--no-log-init" : NULL,
                       call_given(call, "uid") && !call_bool(call, "unique") ? "--non-unique" : NULL);
}

bool account_add_user(struct call *call, const struct value *groups)
{
    struct arena *arena = call->arena;
    const char *name = call_cstring(call, "name");
    const char *gid = argument_text(call, "gid");
    bool wants_own_group = !call_given(call, "usergroup") || call_bool(call, "usergroup");
    const char *gecos = account_gecos(call, NULL, CALL_PICK(call, GECOS_FIELDS));

    /* useradd would refuse to make a group that is there already. */
    if (!gid && wants_own_group && account_of_group(call, name)->count)
        gid = name;

    struct value *words = adding_command(call, gid);
    /* As in Salt, a user whose only group is their own is not also listed as its member. */
    const struct value *only = groups->count == 1 ? account_of_group(call, strlist_at(groups, 0)) : NULL;
    bool joins = groups->count &&
                 !(only && gid &&
                   (str_is(gid, strlist_at(groups, 0)) || str_is(gid, str_of(arena, map_get(only, "gid")))));
    struct value *joining = STRLIST(arena, "usermod", "--groups", strlist_join(groups, ","));

    strlist_add_option(words, "-g", gid);
    strlist_add_option(words, "-u", str_of(arena, call_given(call, "uid")));
    strlist_add_option(words, "-d", argument_text(call, "home"));
    strlist_add_option(words, "-s", argument_text(call, "shell"));
    strlist_add_option(words, "-c", gecos);
    strlist_add_option(words, "--groups", joins && !uses_libuser(call) ? strlist_join(groups, ",") : NULL);
    return gecos && account_change(call, words, name) &&
           (!joins || !uses_libuser(call) || account_change(call, joining, name));
}

bool account_add_group(struct call *call)
{
    bool libuser = uses_libuser(call);
    struct value *words =
        STRLIST(call->arena, libuser ? "lgroupadd" : "groupadd", call_bool(call, "system") ? "-r" : NULL,
                call_given(call, "gid") && call_bool(call, "non_unique") && !libuser ? "--non-unique" : NULL);

    strlist_add_option(words, "--gid", str_of(call->arena, call_given(call, "gid")));
    return account_change(call, words, call_cstring(call, "name"));
}

bool account_delete_user(struct call *call, bool with_home)
{
    bool libuser = uses_libuser(call);

    return account_change(call,
                          STRLIST(call->arena, libuser ? "luserdel" : "userdel", with_home ? "-r" : NULL,
                                  call_bool(call, "force") && !libuser ? "--force" : NULL),
                          call_cstring(call, "name"));
}

bool account_delete_group(struct call *call)
{
    return account_change(call, STRLIST(call->arena, uses_libuser(call) ? "lgroupdel" : "groupdel"),
                          call_cstring(call, "name"));
}

bool account_set_members(struct call *call, const char *group, const struct value *members)
{
    const struct value *now = map_get(account_of_group(call, group), "members");

    if (!now)
        return error_set(call->err, "there is no group %s", group);

    const struct value *joining = strlist_without(members, now);
    const struct value *leaving = strlist_distinct(strlist_without(now, members));
    bool ok = true;

    /* Members are removed even if another cannot be added. */
    for (size_t i = 0; i < leaving->count; i++)
        ok &=
            account_change(call, STRLIST(call->arena, "gpasswd", "--delete", strlist_at(leaving, i)), group);
    for (size_t i = 0; i < joining->count; i++)
        ok &= account_change(call, STRLIST(call->arena, "gpasswd", "--add", strlist_at(joining, i)), group);
    return ok;
}

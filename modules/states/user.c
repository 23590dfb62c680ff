/* The state module user: users. */
#include <grp.h>

#include "common/base/file.h"
#include "modules/common/password.h"
#include "modules/states/common/report.h"
#include "system/accounts.h"
#include "system/file/perms.h"

#define REDACTED "XXX-REDACTED-XXX"

static const struct {
    const char *argument;
    const char *field;
    const char *flag;
} ages[] = {{"date", "lstchg", "--lastday"},      {"mindays", "min", "--mindays"},
            {"maxdays", "max", "--maxdays"},      {"warndays", "warn", "--warndays"},
            {"inactdays", "inact", "--inactive"}, {"expire", "expire", "--expiredate"}};

/*
 * `groups`, and those of `optional_groups` that exist. Under test=True, an earlier state may be the one to
 * make a group.
 */
static struct value *wanted_groups(struct call *call)
{
    struct value *groups = strlist_from(call->arena, call_names(call, "groups"));
    const struct value *optional = strlist_from(call->arena, call_names(call, "optional_groups"));

    for (size_t i = 0; !call_is_test(call) && i < groups->count; i++) {
        if (!getgrnam(strlist_at(groups, i)))
            return call_fail(call, "There is no group %s", strlist_at(groups, i));
    }
    for (size_t i = 0; i < optional->count; i++) {
        if (getgrnam(strlist_at(optional, i)))
            list_append(groups, optional->items[i]);
    }
    return strlist_distinct(groups);
}

static void note_if_other(struct value *differences, const struct value *now, const char *field,
                          const struct value *wanted)
{
    if (wanted &&
        !str_is(str_of(differences->arena, map_get(now, field)), str_of(differences->arena, wanted)))
        map_set(differences, field, wanted);
}

/* Each by the first name that its number has, as a user's groups are listed. */
static struct value *first_names(const struct value *groups)
{
    struct value *names = value_list(groups->arena);

    for (size_t i = 0; i < groups->count; i++) {
        const struct group *group = getgrnam(strlist_at(groups, i));

        list_append(names, group ? perms_group_name(groups->arena, group->gr_gid) : groups->items[i]);
    }
    return names;
}

static bool removes_groups(const struct call *call)
{
    return call_bool(call, "remove_groups") &&
           (call_given(call, "groups") || call_bool(call, "optional_groups"));
}

/* The group that is to be the user's own, and the group of their name, count neither way. */
static void compare_groups(const struct call *call, const struct value *user, const struct value *groups,
                           struct value *differences)
{
    struct arena *arena = call->arena;
    gid_t old_gid = (gid_t)map_get(user, "gid")->integer;
    const struct value *old_own = strlist_from(arena, perms_group_name(arena, old_gid));
    const struct value *own =
        map_get(differences, "gid")
            ? strlist_from(arena, perms_group_name(arena, perms_gid(map_get(differences, "gid"))))
            : old_own;
    const struct value *now = strlist_without(strlist_without(map_get(user, "groups"), old_own), own);
    struct value *wanted = strlist_without(groups, own);

    if (!removes_groups(call)) /* As in Salt, the user stays in a group that is their own no longer. */
        list_extend(wanted, strlist_without(map_get(user, "groups"), own));
    else if (strlist_has(now, map_cstring(user, "name")))
        list_append(wanted, map_get(user, "name"));
    if (!strlist_same_set(now, strlist_without(first_names(wanted), own)))
        map_set(differences, "groups", strlist_distinct(wanted));
}

static bool compare_account(struct call *call, const struct value *user, const struct value *groups,
                            struct value *differences)
{
    static const char *const texts[] = {GECOS_FIELDS};
    bool has_own_group = call_bool(call, "usergroup") && getgrnam(call_cstring(call, "name"));
    const struct value *gid = call_given(call, has_own_group && !call_given(call, "gid") ? "name" : "gid");
    const char *home = call_bool(call, "home") ? call_cstring(call, "home") : map_cstring(user, "home");

    note_if_other(differences, user, "uid", call_given(call, "uid"));
    if (gid && perms_gid(gid) != map_get(user, "gid")->integer)
        map_set(differences, "gid", gid);
    note_if_other(differences, user, "home", call_bool(call, "home") ? call_value(call, "home") : NULL);
    note_if_other(differences, user, "shell", call_bool(call, "shell") ? call_value(call, "shell") : NULL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        note_if_other(differences, user, texts[i], call_given(call, texts[i]));
    compare_groups(call, user, groups, differences);
    if (call_bool(call, "createhome") && file_is_missing(home))
        map_set_text(differences, "homeDoesNotExist", home);
    for (size_t i = 0; i < 2; i++) {
        const char *id = i ? "gid" : "uid";

        if (map_get(differences, id) && !call_bool(call, arena_printf(call->arena, "allow_%s_change", id)))
            return error_set(call->err,
                             "The %s would change from %s to %s, and the user's files would keep the old "
                             "one. To allow that, set allow_%s_change: True",
                             id, value_str(call->arena, map_get(user, id)),
                             value_str(call->arena, map_get(differences, id)), id);
    }
    return true;
}

static bool password_differs(const struct call *call, const char *hash)
{
    const char *wanted = call_cstring(call, "password");
    const char *unlocked = call_given(call, "password_lock") ? hash + strspn(hash, "!") : hash;

    if (call_bool(call, "empty_password"))
        return *hash;
    if (!wanted || !*wanted || (hash[strspn(hash, "!")] && !call_bool(call, "enforce_password")))
        return false;
    return call_bool(call, "hash_password") ? !password_matches(call->arena, wanted, unlocked)
                                            : !str_is(wanted, unlocked);
}

static struct value *shadow_differences(const struct call *call)
{
    const struct value *shadow = account_of_shadow(call, call_cstring(call, "name"));
    const char *hash = value_content(map_get(shadow, "passwd")).data;
    struct value *differences = value_map(call->arena);
    bool differs = password_differs(call, hash);

    if (differs)
        map_set_text(differences, "passwd", REDACTED);
    if (call_given(call, "password_lock") && call_bool(call, "password_lock") != (*hash == '!' && !differs))
        map_set(differences, "password_lock", value_bool(call_bool(call, "password_lock")));
    for (size_t i = 0; i < COUNT_OF(ages); i++)
        note_if_other(differences, shadow, ages[i].field, call_given(call, ages[i].argument));
    return differences;
}

static bool set_password(struct call *call, const char *name)
{
    const char *hash = call_bool(call, "empty_password") ? "" : call_cstring(call, "password");

    if (*hash && call_bool(call, "hash_password"))
        hash = password_hash(call->arena, hash, "sha512", NULL, call->err);
    return hash && account_set_hash(call, name, hash);
}

/* Adds what it has done to `changes`. The ages come last, since a new password resets one of them. */
static bool ensure_shadow(struct call *call, struct value *changes)
{
    const char *name = call_cstring(call, "name");
    const struct value *differences = shadow_differences(call);
    struct value *chage = STRLIST(call->arena, "chage");

    if (map_get(differences, "passwd") && !set_password(call, name))
        return false;
    if (map_get(differences, "password_lock") &&
        !account_change(
            call, STRLIST(call->arena, "usermod", call_bool(call, "password_lock") ? "--lock" : "--unlock"),
            name))
        return false;
    for (size_t i = 0; differences->count && i < COUNT_OF(ages); i++)
        strlist_add_option(chage, ages[i].flag, str_of(call->arena, call_given(call, ages[i].argument)));
    map_update(changes, differences);
    if (chage->count > 1 && !account_change(call, chage, name))
        return false;

    /* usermod will not unlock an account that has no password, and says so with success. */
    const struct value *left = differences->count ? shadow_differences(call) : differences;

    for (size_t i = 0; i < left->count; i++)
        map_remove(changes, map_key_text(left, i));
    return !left->count ||
           error_set(call->err, "Could not change %s", strlist_join(map_keys(call->arena, left), ", "));
}

static bool make_home(struct call *call, const char *home)
{
    const struct value *user = account_of_user(call, call_cstring(call, "name"));
    struct perms owner = {
        .uid = (uid_t)map_get(user, "uid")->integer, .gid = (gid_t)map_get(user, "gid")->integer, .mode = -1};

    return dir_exists(home) ||
           (perms_make_dirs(call->arena, path_parent(call->arena, home), &PERMS_ANY, call->err) &&
            perms_make_dirs(call->arena, home, &owner, call->err));
}

static bool modify(struct call *call, const struct value *user, const struct value *groups,
                   const struct value *differences)
{
    static const char *const flags[][2] = {
        {"uid", "--uid"}, {"gid", "--gid"}, {"home", "--home"}, {"shell", "--shell"}};
    struct arena *arena = call->arena;
    struct value *words = STRLIST(arena, "usermod");
    const char *gecos = account_gecos(call, user, differences);
    const struct value *joined = map_get(differences, "groups");
    const struct value *old_own =
        strlist_from(arena, perms_group_name(arena, (gid_t)map_get(user, "gid")->integer));

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        strlist_add_option(words, flags[i][1], str_of(arena, map_get(differences, flags[i][0])));
    STRLIST_ADD(words, map_get(differences, "home") && call_bool(call, "persist_home") ? "--move-home" : NULL,
                map_get(differences, "uid") && !call_bool(call, "unique") ? "--non-unique" : NULL);
    /* The groups that stay may be a directory service's, which usermod does not know. */
    if (joined && !removes_groups(call)) {
        joined = strlist_without(joined,
                                 strlist_without(strlist_without(map_get(user, "groups"), groups), old_own));
        STRLIST_ADD(words, "--append");
    }
    strlist_add_option(words, "--groups", joined ? strlist_join(joined, ",") : NULL);
    strlist_add_option(words, "--comment", MAP_PICK(arena, differences, GECOS_FIELDS)->count ? gecos : NULL);
    return gecos && (words->count == 1 || account_change(call, words, call_cstring(call, "name"))) &&
           (!map_get(differences, "homeDoesNotExist") ||
            make_home(call, map_cstring(differences, "homeDoesNotExist")));
}

/* Makes the changes show what the account has now, rather than what was asked for. */
static void note_outcome(const struct call *call, const struct value *before, struct value *changes)
{
    const struct value *after = account_of_user(call, call_cstring(call, "name"));

    for (size_t i = 0; i < after->count; i++) {
        if (!value_equal(after->entries[i].value, map_get(before, map_key_text(after, i))))
            map_set(changes, map_key_text(after, i), after->entries[i].value);
    }
    if (map_get(changes, "home"))
        map_remove(changes, "homeDoesNotExist");
}

static struct value *add(struct call *call, const struct value *groups)
{
    const char *name = call_cstring(call, "name");

    if (call_is_test(call))
        return state_change_text(state_pending(call, "Would add the user %s", name), name, "new");
    if (!account_add_user(call, groups))
        return NULL;

    struct value *changes = account_of_user(call, name);
    struct value *shadow = value_map(call->arena);
    bool ok = ensure_shadow(call, shadow);

    if (map_remove(shadow, "passwd"))
        map_set_text(changes, "password", REDACTED);
    map_update(changes, shadow);
    if (!ok)
        return state_changes(state_failed(call, "User %s created, but: %s", name, call->err->text), changes);
    return state_changes(state_good(call, "New user %s created", name), changes);
}

static struct value *user_present(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *user = account_of_user(call, name);
    const struct value *groups =
        account_check(call) && account_gecos(call, NULL, CALL_PICK(call, GECOS_FIELDS)) ? wanted_groups(call)
                                                                                        : NULL;
    struct value *changes = value_map(call->arena);

    if (!groups || !user->count)
        return groups ? add(call, groups) : NULL;
    if (!compare_account(call, user, groups, changes))
        return NULL;
    if (call_is_test(call))
        map_update(changes, shadow_differences(call));
    else if (!modify(call, user, groups, changes))
        return NULL;
    else if (!ensure_shadow(call, changes))
        return state_changes(state_failed(call, "%s", call->err->text), changes);
    if (!changes->count)
        return state_good(call, "The user %s needs no change", name);
    if (!call_is_test(call))
        note_outcome(call, user, changes);
    return state_changes(call_is_test(call)
                             ? state_pending(call, "Would change the user's %s",
                                             strlist_join(map_keys(call->arena, changes), ", "))
                             : state_good(call, "Updated user %s", name),
                         changes);
}

static struct value *user_absent(struct call *call)
{
    const char *name = call_cstring(call, "name");
    bool had_group = getgrnam(name);

    if (!account_of_user(call, name)->count)
        return state_good(call, "User %s is not present", name);
    if (call_is_test(call))
        return state_change_text(state_pending(call, "Would remove the user %s", name), name, "removed");
    if (!account_delete_user(call, call_bool(call, "purge")))
        return NULL;

    struct value *result = state_change_text(state_good(call, "Removed user %s", name), name, "removed");

    return had_group && !getgrnam(name)
               ? state_change_text(result, arena_printf(call->arena, "%s group", name), "removed")
               : result;
}

static const struct param present_params[] = {NEW_USER_PARAMS,
                                              OPTIONAL("optional_groups", PARAM_ANY, "None"),
                                              OPTIONAL("remove_groups", PARAM_BOOL, "True"),
                                              OPTIONAL("persist_home", PARAM_BOOL, "False"),
                                              SECRET("password", PARAM_CSTRING, "None"),
                                              OPTIONAL("hash_password", PARAM_BOOL, "False"),
                                              OPTIONAL("enforce_password", PARAM_BOOL, "True"),
                                              OPTIONAL("empty_password", PARAM_BOOL, "False"),
                                              OPTIONAL("password_lock", PARAM_ANY, "None"),
                                              OPTIONAL("date", PARAM_INT, "None"),
                                              OPTIONAL("mindays", PARAM_INT, "None"),
                                              OPTIONAL("maxdays", PARAM_INT, "None"),
                                              OPTIONAL("inactdays", PARAM_INT, "None"),
                                              OPTIONAL("warndays", PARAM_INT, "None"),
                                              OPTIONAL("expire", PARAM_INT, "None"),
                                              OPTIONAL("allow_uid_change", PARAM_BOOL, "False"),
                                              OPTIONAL("allow_gid_change", PARAM_BOOL, "False"),
                                              /* On Linux, Salt has no use for these either. */
                                              OPTIONAL("loginclass", PARAM_ANY, "None"),
                                              OPTIONAL("win_homedrive", PARAM_ANY, "None"),
                                              OPTIONAL("win_profile", PARAM_ANY, "None"),
                                              OPTIONAL("win_logonscript", PARAM_ANY, "None"),
                                              OPTIONAL("win_description", PARAM_ANY, "None"),
                                              {0}};

static const struct function functions[] = {
    {"present", user_present, present_params, "Have a user, with these groups, home, shell and password."},
    {"absent", user_absent,
     PARAMS(STATE_NAME, OPTIONAL("purge", PARAM_BOOL, "False"), OPTIONAL("force", PARAM_BOOL, "False"),
            OPTIONAL("local", PARAM_BOOL, "False")),
     "Remove a user; with purge, the home too.", DELETES("")},
    {0},
};

const struct module state_user = {"user", functions};

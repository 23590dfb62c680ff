/* file.symlink and file.hardlink. */
#include "modules/states/file/common.h"
#include "system/file/install.h"
#include "system/file/tree.h"

static const char *kind_of(const char *path)
{
    mode_t type = path_type(path, false);

    return type == S_IFREG ? "a file" : type == S_IFDIR ? "a directory" : "another kind of entry";
}

static bool back_up(struct call *call, const char *path, const char *backup)
{
    if (*backup != '/' && strchr(backup, '/'))
        return error_set(call->err, "backupname must be a file name or an absolute path, not %s", backup);
    if (*backup != '/')
        backup = path_join(call->arena, path_parent(call->arena, path), backup);
    if (!arguments_check_backupname(call, path, backup))
        return false;
    if (path_type(backup, false) && !call_bool(call, "force"))
        return error_set(call->err, "Cannot back up %s: %s exists. To replace it, set force: True", path,
                         backup);
    return call_is_test(call) ||
           (backup_before_replacing(call, backup) && tree_remove(backup, call->err) &&
            (call_bool(call, "disallow_copy_and_unlink") ? tree_rename : tree_move)(path, backup, call->err));
}

/* A file needs no removing, since the link takes its place in one step. */
static bool clear_the_way(struct call *call, const char *path)
{
    mode_t type = path_type(path, false);

    if (!type || type == S_IFLNK)
        return true;
    if (call_given(call, "backupname"))
        return back_up(call, path, call_cstring(call, "backupname"));
    if (!call_bool(call, "force") && !(call_bool(call, "atomic") && type != S_IFDIR))
        return error_set(call->err, "%s is %s, not a symlink. To replace it, set force or backupname", path,
                         kind_of(path));
    return call_is_test(call) ||
           (backup_before_replacing(call, path) && (type != S_IFDIR || tree_remove(path, call->err)));
}

static const char *owner_text(struct arena *arena, const struct perms *perms, const struct stat *status)
{
    return arena_printf(
        arena, "%s:%s", value_str(arena, perms->user ? perms->user : perms_user_name(arena, status->st_uid)),
        value_str(arena, perms->group ? perms->group : perms_group_name(arena, status->st_gid)));
}

static struct value *ensure_owner(struct call *call, const char *path, const struct perms *perms,
                                  const struct stat *status)
{
    const char *owner = owner_text(call->arena, perms, status);

    if (!perms_differences(call->arena, perms, status)->count)
        return state_good(call, "The symlink %s is correct, and belongs to %s", path, owner);
    if (!call_is_test(call) && !perms_enforce(path, perms, false, call->err))
        return NULL;
    return state_change_text(state_changed(call, "%s ownership of symlink %s to %s",
                                           state_tense(call, "Would set", "Set"), path, owner),
                             "ownership", owner);
}

struct value *file_symlink(struct call *call)
{
    struct arena *arena = call->arena;
    const char *path = path_absolute_argument(call, "name");
    const char *target = call_cstring(call, "target");
    struct perms perms;
    struct stat status;

    if (!path || !arguments_perms(call, "mode", &perms))
        return NULL;
    path = path_normalized(arena, path);

    const char *now = lstat(path, &status) == 0 ? path_link_target(arena, path) : NULL;

    if (now && call_bool(call, "inherit_user_and_group"))
        perms_set_owner(&perms, perms.user ? perms.user : perms_user_name(arena, status.st_uid),
                        perms.group ? perms.group : perms_group_name(arena, status.st_gid), call->err);
    perms_complete_owner(arena, &perms);
    if (now && str_is(path_normalized(arena, now), path_normalized(arena, target)))
        return ensure_owner(call, path, &perms, &status);
    if (!location_check(path_parent(arena, path), call->err) || !arguments_parent(call, path, &perms) ||
        !clear_the_way(call, path))
        return NULL;
    if (call_is_test(call))
        return state_change_text(
            state_pending(call,
                          now ? "Would point the symlink %s to %s" : "Would create the symlink %s -> %s",
                          path, target),
            now ? "change" : "new", path);
    if (!install_symlink(path, target, &perms, call->err))
        return NULL;
    return state_change_text(state_good(call, "Created new symlink %s -> %s", path, target), "new", path);
}

struct value *file_hardlink(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");
    const char *target = path ? path_absolute_argument(call, "target") : NULL;
    struct perms perms;
    struct stat wanted;
    struct stat now;

    if (!target || !arguments_perms(call, "dir_mode", &perms))
        return NULL;
    if (stat(target, &wanted) == -1)
        return call_is_test(call)
                   ? state_pending(call, "%s is not there, but an earlier state may make it", target)
                   : call_fail(call, "Specified target %s does not exist", target);
    if (S_ISDIR(wanted.st_mode))
        return call_fail(call, "A hard link cannot point to a directory, and %s is one", target);
    perms_complete_owner(call->arena, &perms);
    if (lstat(path, &now) == 0 && now.st_dev == wanted.st_dev && now.st_ino == wanted.st_ino)
        return state_good(call, "%s is already a hard link to %s", path, target);
    if (path_type(path, false) && (S_ISDIR(now.st_mode) || (now.st_nlink == 1 && !call_bool(call, "force"))))
        return call_fail(call, "%s is %s, not a hard link to the target", path, kind_of(path));
    if (!arguments_parent(call, path, &perms) ||
        (!call_is_test(call) &&
         !(backup_before_replacing(call, path) && install_link(path, target, true, call->err))))
        return NULL;
    return state_change_text(state_changed(call, "%s new hard link %s -> %s",
                                           state_tense(call, "Would create", "Created"), path, target),
                             "new", path);
}

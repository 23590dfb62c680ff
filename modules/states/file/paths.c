/* The states that make, move or remove a path without reading it: file.absent, touch, copy, rename, mknod. */
#include <errno.h>
#include <sys/sysmacros.h>

#include "modules/states/file/common.h"
#include "system/file/install.h"
#include "system/file/tree.h"

/* After a lookup that found nothing: a path behind a closed directory or a dead server may still exist. */
static bool confirm_missing(struct call *call, const char *path)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
           error_errno(call->err, "cannot look at %s", path);
}

struct value *file_absent(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");

    if (!path)
        return NULL;
    if (str_is(path_normalized(call->arena, path), "/"))
        return call_fail(call, "The root directory cannot be removed");
    /* With a last slash, a link would stand for the directory that it points to. */
    const char *itself = path_without_last_slash(call->arena, path);
    mode_t type = path_type(itself, false);

    if (!type)
        return confirm_missing(call, path) ? state_good(call, "File %s is not present", path) : NULL;
    if (!location_check(path_parent(call->arena, itself), call->err))
        return NULL;
    if (call_is_test(call))
        return state_change_text(
            state_pending(call, "Would remove the %s %s", type == S_IFDIR ? "directory" : "file", path),
            "removed", path);
    if (!tree_remove(itself, call->err))
        return NULL;
    return state_change_text(state_good(call, "Removed %s %s", type == S_IFDIR ? "directory" : "file", path),
                             "removed", path);
}

struct value *file_exists_state(struct call *call)
{
    const char *path = path_argument(call, "name");

    return path_type(path, true) ? state_good(call, "Path %s exists", path)
                                 : state_failed(call, "Specified path %s does not exist", path);
}

struct value *file_missing(struct call *call)
{
    const char *path = path_argument(call, "name");

    if (path_type(path, true))
        return state_failed(call, "Specified path %s exists", path);
    return confirm_missing(call, path) ? state_good(call, "Path %s is missing", path) : NULL;
}

static bool has_the_times(const struct call *call, const struct stat *status)
{
    bool sets_access = call_given(call, "atime");
    bool sets_change = call_given(call, "mtime");

    return (sets_access || sets_change) && (!sets_access || status->st_atime == call_int(call, "atime")) &&
           (!sets_change || status->st_mtime == call_int(call, "mtime"));
}

struct value *file_touch(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");
    struct stat status;

    if (!path || !arguments_parent(call, path, &PERMS_ANY))
        return NULL;

    bool exists = stat(path, &status) == 0;

    if (exists && has_the_times(call, &status))
        return state_good(call, "Times on %s are correct", path);
    if (call_is_test(call)
            ? !location_check(path, call->err)
            : !install_times(path, call_given(call, "atime"), call_given(call, "mtime"), call->err))
        return NULL;
    if (exists)
        return state_change_text(state_changed(call, "%s times on %s %s",
                                               state_tense(call, "Would update", "Updated"),
                                               S_ISDIR(status.st_mode) ? "directory" : "file", path),
                                 "touched", path);
    return state_change_text(
        state_changed(call, "%s empty file %s", state_tense(call, "Would create", "Created"), path), "new",
        path);
}

/* With the links that lead to it followed, but not its own. */
static const char *place_of(struct arena *arena, const char *path)
{
    path = path_normalized(arena, path);
    return path_join(arena, path_canonical(arena, path_parent(arena, path)), path_last_part(path));
}

/* What is in the way is removed first, so neither may hold the other. */
static bool are_apart(struct call *call, const char *source_place, const char *path)
{
    const char *place = place_of(call->arena, path);

    if (!location_check(path_parent(call->arena, path), call->err))
        return false;
    if (path_is_within(source_place, place))
        return error_set(call->err, "Replacing %s would remove the source %s", path, source_place);
    return !path_is_within(place, source_place) ||
           error_set(call->err, "%s is within its source %s", path, source_place);
}

bool arguments_check_backupname(struct call *call, const char *path, const char *backup)
{
    /* With a last slash, a link stands for its directory. */
    const char *replaced =
        str_ends(backup, "/") ? path_canonical(call->arena, backup) : place_of(call->arena, backup);

    return !path_is_within(place_of(call->arena, path), replaced) ||
           error_set(call->err, "Replacing the backupname %s would remove %s", backup, path);
}

static bool perms_of_copy(struct call *call, const struct stat *source, struct perms *perms)
{
    if (call_bool(call, "preserve"))
        *perms = (struct perms){.uid = source->st_uid, .gid = source->st_gid, .mode = -1};
    else if (arguments_perms(call, "mode", perms))
        perms_complete_owner(call->arena, perms);
    else
        return false;
    if (perms->mode == -1)
        perms->mode = (int)(source->st_mode & ALLPERMS);
    return true;
}

/*
 * The copy is made under a temporary name, so that a failed copy neither destroys the old directory nor
 * looks complete to the next run.
 */
static bool copy_dir(struct call *call, const char *source, const char *path, const struct perms *perms)
{
    struct location hidden;

    file_name_temporary(&hidden, &(struct location){AT_FDCWD});

    const char *aside = path_join(call->arena, path_parent(call->arena, path), hidden.name);
    bool ok = tree_copy(source, aside, call_bool(call, "preserve") ? NULL : perms, call->err) &&
              perms_enforce(aside, perms, false, call->err) && backup_before_replacing(call, path) &&
              tree_remove(path, call->err) && tree_rename(aside, path, call->err);

    if (!ok)
        tree_remove(aside, &(struct error){0});
    return ok;
}

static bool copy(struct call *call, const char *source, const char *path, const struct perms *perms)
{
    struct perms of_dirs = *perms;

    if (!perms_read_mode(call->arena, call_value(call, "dir_mode"), &of_dirs.mode, call->err))
        return false;
    if (of_dirs.mode == -1)
        of_dirs.mode = perms_dir_mode(perms->mode);
    if (!arguments_parent(call, path, &of_dirs))
        return false;
    if (dir_exists(source))
        return copy_dir(call, source, path, perms);

    bool is_same = path_type(path, false) == S_IFREG && backup_is_wanted(call) &&
                   content_is_in(call->arena, (struct content){.path = source}, path);

    return (is_same || backup_before_replacing(call, path)) &&
           (path_type(path, false) != S_IFDIR || tree_remove(path, call->err)) &&
           install_file(path, (struct content){.path = source}, perms, call->err);
}

struct value *file_copy(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");
    const char *source = path_argument(call, "source");
    struct perms perms;
    struct stat status;

    if (!path)
        return NULL;
    if (stat(source, &status) == -1)
        return state_lacking(call, "Source file \"%s\" is not present", source);
    if (!perms_of_copy(call, &status, &perms))
        return NULL;
    if (dir_exists(path) && call_bool(call, "subdir"))
        path = path_join(call->arena, path, path_last_part(source));
    if (path_type(path, false) && !call_bool(call, "force"))
        return state_good(call, "%s is already there, and force is False", path);
    if (!location_check(source, call->err) || !are_apart(call, path_canonical(call->arena, source), path) ||
        !are_apart(call, place_of(call->arena, source), path))
        return NULL;
    if (call_is_test(call))
        return state_change_text(state_pending(call, "Would copy %s to %s", source, path), path, source);
    return copy(call, source, path, &perms)
               ? state_change_text(state_good(call, "Copied \"%s\" to \"%s\"", source, path), path, source)
               : NULL;
}

struct value *file_rename(struct call *call)
{
    const char *path = path_with_variables(call->arena, path_argument(call, "name"));
    const char *source = path_with_variables(call->arena, path_argument(call, "source"));

    if (*path != '/')
        return call_fail(call, "%s is not an absolute path", path);
    if (!arguments_check_no_mode(call))
        return NULL;
    if (!path_type(source, false))
        return confirm_missing(call, source)
                   ? state_good(call, "%s has already been moved out of place", source)
                   : NULL;
    if (path_type(path, false) && !call_bool(call, "force"))
        return state_good(call, "%s exists and will not be overwritten without force", path);
    if (!location_check(path_parent(call->arena, source), call->err) ||
        !are_apart(call, place_of(call->arena, source), path))
        return NULL;
    if (call_is_test(call))
        return state_change_text(state_pending(call, "%s is set to be moved to %s", source, path), path,
                                 source);

    struct stat old;
    /* Renaming one hard link over another would leave both. */
    bool needs_room = lstat(path, &old) == 0 &&
                      (S_ISDIR(old.st_mode) || old.st_nlink > 1 || path_type(source, false) == S_IFDIR);

    if (!arguments_parent(call, path, &PERMS_ANY) || !backup_before_replacing(call, path) ||
        (needs_room && !tree_remove(path, call->err)) || !tree_move(source, path, call->err))
        return NULL;
    return state_change_text(state_good(call, "Moved \"%s\" to \"%s\"", source, path), path, source);
}

static bool make_node(const char *path, mode_t type, dev_t device, struct stat *status, struct error *err)
{
    struct location at;

    if (!location_find(&at, path, false, err))
        return error_prefix(err, "cannot create %s", path);

    bool ok = (mknodat(at.dir, at.name, type, device) == 0 && location_stat(&at)) ||
              error_errno(err, "cannot create %s", path);

    *status = at.status;
    location_close(&at);
    return ok;
}

struct value *file_mknod(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");
    const char *letter = call_cstring(call, "ntype");
    mode_t type = str_is(letter, "p")   ? S_IFIFO
                  : str_is(letter, "c") ? S_IFCHR
                  : str_is(letter, "b") ? S_IFBLK
                                        : 0;
    dev_t device =
        type == S_IFIFO ? 0 : makedev((unsigned)call_int(call, "major"), (unsigned)call_int(call, "minor"));
    struct perms perms;
    struct stat status = {0};

    if (!path || !arguments_perms(call, "mode", &perms))
        return NULL;
    if (!type)
        return call_fail(call, "ntype must be p, c or b, not %s", letter);

    bool exists = lstat(path, &status) == 0;

    if (exists && ((status.st_mode & S_IFMT) != type || status.st_rdev != device))
        return call_fail(call, "%s exists, and is not that special file. Refusing to continue.", path);
    if (!exists && !call_is_test(call) && !make_node(path, type, device, &status, call->err))
        return NULL;

    struct value *changes = perms_differences(call->arena, &perms, &status);

    if (!call_is_test(call) && !perms_enforce(path, &perms, false, call->err))
        return NULL;
    if (!exists)
        map_set_text(changes, "new", path);
    return state_report(call,
                        STRLIST(call->arena, changes->count ? "The special file differed"
                                                            : "The special file needs no change"),
                        changes);
}

/* Making, moving and removing files, and changing their owners and modes. */
#include <unistd.h>

#include "modules/exec/file/functions.h"
#include "system/file/backup.h"
#include "system/file/install.h"
#include "system/file/path.h"
#include "system/file/prune.h"
#include "system/file/tree.h"
#include "system/tool.h"

struct value *modify_touch(struct call *call)
{
    return true_or_failure(install_times(path_argument(call, "name"), call_given(call, "atime"),
                                         call_given(call, "mtime"), call->err));
}

static bool make_dirs(struct call *call, const char *path)
{
    struct perms perms = PERMS_ANY;

    return perms_read_mode(call->arena, call_value(call, "mode"), &perms.mode, call->err) &&
           perms_set_owner(&perms, call_given(call, "user"), call_given(call, "group"), call->err) &&
           perms_make_dirs(call->arena, path_normalized(call->arena, path), &perms, call->err);
}

struct value *modify_mkdir(struct call *call)
{
    return true_or_failure(make_dirs(call, path_argument(call, "dir_path")));
}

struct value *modify_makedirs(struct call *call)
{
    const char *path = path_argument(call, "path");

    return make_dirs(call, str_ends(path, "/") ? path : path_parent(call->arena, path)) ? value_null() : NULL;
}

struct value *modify_remove(struct call *call)
{
    const char *path = path_absolute_argument(call, "path");

    if (!path)
        return NULL;
    path = path_without_last_slash(call->arena, path);
    return path_type(path, false) ? true_or_failure(tree_remove(path, call->err)) : value_bool(false);
}

struct value *modify_rmdir(struct call *call)
{
    struct prune_options options = {path_absolute_argument(call, "path"), call_bool(call, "recurse"),
                                    call_number(call, "older_than")};

    if (options.root && !dir_exists(options.root))
        return call_refuse(call, "%s is not a directory", options.root);

    struct value *report = options.root ? prune_directories(call->arena, &options, call->err) : NULL;

    call->retcode = !value_truthy(map_get(report, "result"));
    return call_bool(call, "verbose") ? report : map_get(report, "result");
}

struct value *modify_copy(struct call *call)
{
    const char *from = path_absolute_argument(call, "src");
    const char *to = path_argument(call, "dst");
    struct stat status;

    if (!from || (stat(from, &status) == -1 && !error_errno(call->err, "cannot read %s", from)))
        return NULL;

    struct perms perms = perms_of(&status);

    if (!S_ISDIR(status.st_mode))
        return true_or_failure(backup_before_change(call, to) &&
                               install_over(to, (struct content){.path = from}, &perms, call->err));
    if (!location_check(from, call->err))
        return NULL;
    if (!call_bool(call, "recurse"))
        return call_refuse(call, "Cannot copy directory %s without recurse=True", from);
    if (path_is_within(path_canonical(call->arena, from), path_canonical(call->arena, to)) &&
        call_bool(call, "remove_existing"))
        return call_refuse(call, "Replacing %s would remove the source %s", to, from);
    return true_or_failure(backup_before_replacing(call, to) &&
                           (!call_bool(call, "remove_existing") || tree_remove(to, call->err)) &&
                           tree_copy(from, to, NULL, call->err));
}

struct value *modify_move(struct call *call)
{
    const char *from = path_absolute_argument(call, "src");
    const char *to = from ? path_absolute_argument(call, "dst") : NULL;
    bool is_move = str_is(call->function->name, "move") && !call_bool(call, "disallow_copy_and_unlink");
    struct value *report = value_map(call->arena);

    if (to && !dir_exists(to) && !backup_before_replacing(call, to))
        return NULL;
    if (!to || !is_move)
        return true_or_failure(to && tree_rename(from, to, call->err));

    const char *inside =
        path_join(call->arena, to, path_last_part(path_without_last_slash(call->arena, from)));

    if (dir_exists(to) && path_type(inside, false))
        return call_fail(call, "Unable to move '%s' to '%s': %s already exists", from, to, inside);
    if (!tree_move(from, dir_exists(to) ? inside : to, call->err))
        return NULL;
    map_set(report, "result", value_bool(true));
    map_set(report, "comment", value_printf(call->arena, "'%s' moved to '%s'", from, to));
    return report;
}

struct value *modify_symlink(struct call *call)
{
    const char *path = path_absolute_argument(call, "path");
    const char *target = call_cstring(call, "src");
    const char *now = path ? path_link_target(call->arena, path) : NULL;

    if (!path || (now && str_is(path_normalized(call->arena, now), path_normalized(call->arena, target))))
        return true_or_failure(path);
    if (path_type(path, false) && !call_bool(call, "force") && !call_bool(call, "atomic"))
        return call_fail(call, "%s: %s",
                         now ? "Found existing symlink" : "Something other than a symlink is in the way",
                         path);
    return true_or_failure(backup_before_replacing(call, path) &&
                           install_link(path, target, false, call->err));
}

struct value *modify_link(struct call *call)
{
    const char *path = path_argument(call, "path");

    if (path_type(path, false))
        return call_fail(call, "Could not create '%s': File exists", path);
    return true_or_failure(install_link(path, path_argument(call, "src"), true, call->err) ||
                           error_prefix(call->err, "Could not create '%s'", path));
}

static bool enforce(struct call *call, const struct perms *perms)
{
    return perms_enforce(path_argument(call, "path"), perms, !str_is(call->function->name, "lchown"),
                         call->err);
}

static struct value *change_owner(struct call *call, const struct value *user)
{
    struct perms perms = PERMS_ANY;

    return perms_set_owner(&perms, user, call_value(call, "group"), call->err) && enforce(call, &perms)
               ? value_null()
               : NULL;
}

struct value *modify_chown(struct call *call)
{
    return change_owner(call, call_value(call, "user"));
}

struct value *modify_chgrp(struct call *call)
{
    return change_owner(call, NULL);
}

struct value *modify_set_mode(struct call *call)
{
    struct perms perms = PERMS_ANY;

    if (!perms_read_mode(call->arena, call_value(call, "mode"), &perms.mode, call->err) ||
        !enforce(call, &perms))
        return NULL;
    return perms_mode_text(call->arena, (mode_t)perms.mode);
}

struct value *modify_truncate(struct call *call)
{
    const char *path = path_argument(call, "path");
    int fd = location_open_path(path, O_WRONLY | O_NONBLOCK, 0, call->err);
    bool ok = fd == -1 ? error_prefix(call->err, "cannot truncate %s", path)
                       : ftruncate(fd, call_int(call, "length")) == 0 ||
                             error_errno(call->err, "cannot truncate %s", path);

    if (fd != -1)
        close(fd);
    return ok ? value_null() : NULL;
}

#include "modules/exec/file/tree.h"
#include "modules/states/file/clean.h"
#include "modules/states/file/common.h"

struct enforcement {
    struct call *call;
    struct perms of_root;
    struct perms of_folders;
    struct perms of_files;
    const struct value *recurse;
    struct value *changes;
};

static bool read_recurse(struct enforcement *job)
{
    struct call *call = job->call;
    const struct value *known =
        WORDS(call->arena, "user", "group", "mode", "ignore_files", "ignore_dirs", "silent");
    const struct value *recurse = call_bool(call, "recurse")
                                      ? words_from(call->arena, call_value(call, "recurse"))
                                      : value_list(call->arena);
    struct perms *perms = &job->of_folders;

    job->recurse = recurse;
    if (words_without(recurse, known)->count)
        return error_set(call->err, "Types for \"recurse\" limited to %s", words_join(known, ", "));
    if ((words_have(recurse, "user") && !job->of_root.user) ||
        (words_have(recurse, "group") && !job->of_root.group))
        return error_set(call->err, "The user or group is not specified, but configured as a target for "
                                    "recursive ownership management");
    *perms = PERMS_ANY;
    /* Whether they exist has been looked at already. */
    perms_set_owner(perms, words_have(recurse, "user") ? job->of_root.user : NULL,
                    words_have(recurse, "group") ? job->of_root.group : NULL, call->err);
    job->of_files = *perms;
    if (!words_have(recurse, "mode"))
        return true;
    perms->mode = job->of_files.mode = job->of_root.mode;
    return !call_bool(call, "file_mode") ||
           perms_read_mode(call->arena, call_value(call, "file_mode"), &job->of_files.mode, call->err);
}

static bool enforce(void *argument, struct tree_node *node, struct error *err)
{
    const struct enforcement *job = argument;
    const struct call *call = job->call;
    bool is_folder = S_ISDIR(node->status->st_mode);
    const struct perms *perms = !node->depth ? &job->of_root : is_folder ? &job->of_folders : &job->of_files;
    bool is_ignored = node->depth ? words_have(job->recurse, is_folder ? "ignore_dirs" : "ignore_files")
                                  : call_bool(call, "children_only");

    node->prune =
        !job->recurse->count || (call_given(call, "max_depth") && node->depth > call_int(call, "max_depth"));
    if (is_ignored)
        return true;

    const struct value *differences = perms_differences(call->arena, perms, node->status);

    if (!differences->count)
        return true;
    map_set(job->changes, node->path, differences);
    return call_is_dry(call) || perms_enforce(node->handle, perms, node->status,
                                              !node->depth || call_bool(call, "follow_symlinks"), err);
}

static bool is_in_the_way(const struct call *call, const char *path)
{
    if (path_type(path, false) == S_IFLNK && (call_bool(call, "force") || !call_bool(call, "allow_symlink")))
        return true;
    return path_type(path, false) && !folder_exists(path);
}

static bool clear_the_way(struct call *call, const char *path, struct value *changes)
{
    const char *backup = call_cstring(call, "backupname");
    bool is_link = path_type(path, false) == S_IFLNK;
    bool dry = call_is_dry(call);

    if (backup && path_type(backup, false) && !call_bool(call, "force"))
        return error_set(call->err, "File exists where the backup target %s should go", backup);
    if (backup) {
        map_set(changes, "backup",
                value_printf(call->arena, "%s %s renamed to %s", path, state_tense(call, "would be", "was"),
                             backup));
        return dry || (tree_remove(backup, call->err) && tree_move(path, backup, call->err));
    }
    if (!call_bool(call, "force"))
        return error_set(call->err, "Specified location %s exists and is a %s", path,
                         is_link ? "symlink" : "file");
    map_set(changes, "forced",
            value_printf(call->arena, "%s %s forcibly replaced", is_link ? "Symlink" : "File",
                         state_tense(call, "would be", "was")));
    return dry || tree_remove(path, call->err);
}

static struct value *create(struct enforcement *job, const char *path)
{
    struct call *call = job->call;

    if (!call_is_dry(call) && !call_bool(call, "makedirs") && !folder_exists(path_parent(call->arena, path)))
        return call_fail(call, "No directory to create %s in", path);
    if (!call_is_dry(call) && !perms_make_folders(call->arena, path, &job->of_root, call->err))
        return NULL;
    map_set_text(map_within(job->changes, path), "directory", "new");
    return state_changes(
        call_is_dry(call)
            ? state_pending(call, "The following files will be changed:\n%s: directory - new\n", path)
            : state_good(call, "%s", ""),
        job->changes);
}

static struct value *update(struct enforcement *job, const char *path)
{
    struct call *call = job->call;
    const struct value *removed =
        call_bool(call, "clean") ? clean_folder(call, path) : value_list(call->arena);

    if (!removed || !tree_walk(&(struct tree_walk){path, enforce, .argument = job,
                                                   .follows = call_bool(call, "follow_symlinks")},
                               call->err))
        return NULL;
    if (job->changes->count && words_have(job->recurse, "silent")) {
        job->changes = value_map(call->arena);
        map_set_text(job->changes, "recursion", "Changes silenced");
    }
    /* Salt also names the folder's own changes at the top. */
    if (!call_is_dry(call) && map_get(job->changes, path))
        map_update(job->changes, map_get(job->changes, path));
    if (removed->count)
        map_set(job->changes, "removed", removed);
    if (!job->changes->count)
        return state_good(call, "The directory %s is in the correct state", path);
    return state_changes(
        state_changed(call, "Directory %s %s", path, state_tense(call, "would be updated", "updated")),
        job->changes);
}

struct value *file_directory(struct call *call)
{
    struct enforcement job = {call, .changes = value_map(call->arena)};
    const char *path = path_absolute_argument(call, "name");

    if (!path || !arguments_perms(call, call_bool(call, "dir_mode") ? "dir_mode" : "mode", &job.of_root) ||
        !read_recurse(&job))
        return NULL;
    if (call_given(call, "max_depth") && call_bool(call, "clean"))
        return call_fail(call, "Cannot specify both max_depth and clean");
    path = path_without_last_slash(call->arena, path);
    if (is_in_the_way(call, path))
        return clear_the_way(call, path, job.changes) ? create(&job, path) : NULL;
    return folder_exists(path) ? update(&job, path) : create(&job, path);
}

/* file.directory. */
#include "modules/states/file/clean.h"
#include "modules/states/file/common.h"
#include "system/file/tree.h"
#include <unistd.h>

struct perms_job {
    struct call *call;
    const char *root;
    struct perms of_root;
    struct perms of_dirs;
    struct perms of_files;
    const struct value *recurse;
    struct value *changes;
    struct value *failures;     /* which do not hold up the rest */
    struct value *refused_dirs; /* {directory with a hard link that was refused: None} */
};

static bool read_recurse(struct perms_job *job)
{
    struct call *call = job->call;
    const struct value *known =
        STRLIST(call->arena, "user", "group", "mode", "ignore_files", "ignore_dirs", "silent");
    const struct value *recurse = call_bool(call, "recurse")
                                      ? strlist_from(call->arena, call_value(call, "recurse"))
                                      : value_list(call->arena);
    struct perms *perms = &job->of_dirs;

    job->recurse = recurse;
    if (strlist_without(recurse, known)->count)
        return error_set(call->err, "recurse takes only %s", strlist_join(known, ", "));
    if (strlist_has(recurse, "ignore_files") && strlist_has(recurse, "ignore_dirs"))
        return error_set(call->err, "In recurse, ignore_files and ignore_dirs exclude each other");
    *perms = PERMS_ANY;
    /* The owners' existence has been checked already. */
    perms_set_owner(perms, strlist_has(recurse, "user") ? job->of_root.user : NULL,
                    strlist_has(recurse, "group") ? job->of_root.group : NULL, call->err);
    job->of_files = *perms;
    if (!strlist_has(recurse, "mode"))
        return true;
    perms->mode = job->of_files.mode = job->of_root.mode;
    return !call_bool(call, "file_mode") ||
           perms_read_mode(call->arena, call_value(call, "file_mode"), &job->of_files.mode, call->err);
}

static const struct perms *perms_for(const struct perms_job *job, const struct tree_node *node)
{
    bool is_dir =
        S_ISDIR(node->status->st_mode) || (S_ISLNK(node->status->st_mode) && dir_exists(node->path));

    if (!node->depth)
        return call_bool(job->call, "children_only") ? NULL : &job->of_root;
    if (strlist_has(job->recurse, is_dir ? "ignore_dirs" : "ignore_files"))
        return NULL;
    return is_dir ? &job->of_dirs : &job->of_files;
}

/*
 * With follow_symlinks a link stands for its target, but the walk never goes on through one below the root.
 */
static void enforce(const struct perms_job *job, const struct tree_node *node, bool acts, struct error *err)
{
    const struct call *call = job->call;
    const struct perms *wanted = perms_for(job, node);
    bool follows = call_bool(call, "follow_symlinks");
    struct stat status = *node->status;
    bool is_other = node->depth ? follows && S_ISLNK(status.st_mode) && stat(node->path, &status) == 0
                                : !follows && lstat(node->path, &status) == 0 && S_ISLNK(status.st_mode);

    if (!wanted)
        return;

    struct perms perms = perms_for_link(call->arena, job->root, node->path, node->status, *wanted);
    const struct value *differences = perms_differences(call->arena, is_other ? wanted : &perms, &status);

    if (!differences->count)
        return;
    if (!acts || (is_other ? perms_enforce(node->path, wanted, follows, err)
                           : perms_enforce_at(node->at, node->path, &perms, err))) {
        map_set(job->changes, node->path, differences);
        return;
    }
    map_remove(job->changes, node->path);
    list_append_text(job->failures, err->text);
    if (!S_ISDIR(node->status->st_mode) && node->status->st_nlink > 1)
        map_set(job->refused_dirs, path_parent(call->arena, node->path), value_null());
}

/*
 * Root changes a directory's owner last, so that the new owner cannot plant anything meanwhile. Another user
 * may have to open the directory up first.
 */
static bool waits(const struct tree_node *node)
{
    return S_ISDIR(node->status->st_mode) && geteuid() == 0;
}

static bool enter(void *argument, struct tree_node *node, struct error *err)
{
    const struct perms_job *job = argument;
    const struct call *call = job->call;

    node->prune =
        !job->recurse->count || (call_given(call, "max_depth") && node->depth >= call_int(call, "max_depth"));
    enforce(job, node, !call_is_test(call) && !waits(node), err);
    return true;
}

static bool leave_dir(void *argument, struct tree_node *node, struct error *err)
{
    const struct perms_job *job = argument;

    /* With another owner, the next run would trust what this one has refused. */
    if (map_get(job->refused_dirs, node->path) && map_get(map_get(job->changes, node->path), "user"))
        map_remove(job->changes, node->path);
    if (!call_is_test(job->call) && waits(node) && map_get(job->changes, node->path))
        enforce(job, node, true, err);
    return true;
}

/* A line for each change. */
static struct value *prediction(const struct perms_job *job)
{
    struct call *call = job->call;
    struct value *lines = STRLIST(call->arena, "Would change:\n");

    for (size_t i = 0; i < job->changes->count; i++) {
        const struct value *of_path = job->changes->entries[i].value;

        for (size_t j = 0; of_path->type == VALUE_MAP && j < of_path->count; j++)
            COMMENT_ADD(lines, "%s: %s - %s\n", map_key_text(job->changes, i), map_key_text(of_path, j),
                        value_str(call->arena, of_path->entries[j].value));
    }
    return state_changes(state_pending(call, "%s", strlist_join(lines, "")), job->changes);
}

static bool is_in_the_way(const struct call *call, const char *path)
{
    if (path_type(path, false) == S_IFLNK && (call_bool(call, "force") || !call_bool(call, "allow_symlink")))
        return true;
    return path_type(path, false) && !dir_exists(path);
}

static bool clear_the_way(struct call *call, const char *path, struct value *changes)
{
    const char *backup = call_cstring(call, "backupname");
    bool is_link = path_type(path, false) == S_IFLNK;
    bool test = call_is_test(call);

    if (backup && !arguments_check_backupname(call, path, backup))
        return false;
    if (backup && path_type(backup, false) && !call_bool(call, "force"))
        return error_set(call->err, "The backup path %s is taken. To replace it, set force: True", backup);
    if (backup && test && path_type(backup, false))
        map_set(changes, "forced",
                value_printf(call->arena, "Existing file at backup path %s would be removed", backup));
    if (backup) {
        map_set(changes, "backup",
                value_printf(call->arena, "%s %s renamed to %s", path, state_tense(call, "would be", "was"),
                             backup));
        return test || (backup_before_replacing(call, backup) && tree_remove(backup, call->err) &&
                        tree_move(path, backup, call->err));
    }
    if (!call_bool(call, "force"))
        return error_set(call->err, "%s is a %s, not a directory. To replace it, set force or backupname",
                         path, is_link ? "symlink" : "file");
    map_set(changes, "forced",
            value_printf(call->arena, "%s %s forcibly replaced", is_link ? "Symlink" : "File",
                         state_tense(call, "would be", "was")));
    return test || (backup_before_replacing(call, path) && tree_remove(path, call->err));
}

static struct value *create(struct perms_job *job, const char *path)
{
    struct call *call = job->call;

    if (!call_is_test(call) && !call_bool(call, "makedirs") && !dir_exists(path_parent(call->arena, path)))
        return call_fail(call, "The parent of %s does not exist. To create it, set makedirs: True", path);
    if (call_is_test(call) ? !location_check(path_parent(call->arena, path), call->err)
                           : !perms_make_dirs(call->arena, path, &job->of_root, call->err))
        return NULL;
    map_set_text(map_within(job->changes, path), "directory", "new");
    if (call_is_test(call) && map_get(job->changes, "backup"))
        return state_changes(
            state_pending(call, "%s would be backed up and replaced with a new directory", path),
            job->changes);
    return call_is_test(call) ? prediction(job) : state_changes(state_good(call, "%s", ""), job->changes);
}

static struct value *update(struct perms_job *job, const char *path)
{
    struct call *call = job->call;
    const struct value *removed =
        call_bool(call, "clean") ? clean_dir(call, path, NULL) : value_list(call->arena);

    if (!removed)
        return NULL;

    if (!call_bool(call, "follow_symlinks") && path_type(path, false) == S_IFLNK)
        job->of_root = perms_for_dir_link(path, job->of_root);
    if (!tree_walk(&(struct tree_walk){path, enter, leave_dir, job}, call->err))
        list_append_text(job->failures, call->err->text);
    if (job->changes->count && strlist_has(job->recurse, "silent")) {
        job->changes = value_map(call->arena);
        map_set_text(job->changes, "recursion", "Changes silenced");
    }
    /* Salt also names the directory's own changes at the top. */
    if (!call_is_test(call) && map_get(job->changes, path))
        map_update(job->changes, map_get(job->changes, path));
    for (size_t i = 0; i < removed->count; i++) {
        map_put(job->changes, removed->items[i], value_map(call->arena));
        map_set_text(map_find(job->changes, removed->items[i]), "removed", "Removed due to clean");
    }
    if (removed->count && !call_is_test(call))
        map_set(job->changes, "removed", removed);
    if (job->failures->count)
        return state_changes(state_failed(call, "%s", strlist_join(job->failures, "\n")), job->changes);
    if (!job->changes->count)
        return state_good(call, "The directory %s is in the correct state", path);
    if (call_is_test(call))
        return prediction(job);
    return state_changes(removed->count ? state_good(call, "Files cleaned from directory %s", path)
                                        : state_good(call, "Directory %s%s updated", path,
                                                     call_bool(call, "children_only") ? "/*" : ""),
                         job->changes);
}

struct value *file_directory(struct call *call)
{
    struct perms_job job = {call, .changes = value_map(call->arena), .failures = value_list(call->arena),
                            .refused_dirs = value_map(call->arena)};
    const char *path = path_absolute_argument(call, "name");

    if (!path || !arguments_perms(call, call_bool(call, "dir_mode") ? "dir_mode" : "mode", &job.of_root) ||
        !read_recurse(&job))
        return NULL;
    if (call_given(call, "max_depth") && call_bool(call, "clean"))
        return call_fail(call, "max_depth and clean exclude each other");
    job.root = path = path_without_last_slash(call->arena, path);
    if (is_in_the_way(call, path))
        return clear_the_way(call, path, job.changes) ? create(&job, path) : NULL;
    return dir_exists(path) ? update(&job, path) : create(&job, path);
}

/* file.recurse: a directory of the file server, copied file by file. */
#include "modules/states/file/clean.h"
#include "modules/states/file/ensure.h"
#include "modules/states/file/managed_paths.h"
#include "modules/states/file/recurse_layout.h"
#include "system/file/install.h"
#include "system/file/tree.h"

struct recurse_job {
    struct call *call;
    const char *root;
    struct file_spec of_files; /* all but the path and the source */
    struct perms of_dirs;
    struct value *changes;
    struct value *failures; /* a comment for each path that failed */
    bool has_real_changes;  /* changes that diff_ignore does not hide from watchers */
};

/* `entry` is the layout's for that path. */
typedef bool ensure_function(struct recurse_job *job, const char *path, const struct value *entry);

static void note(struct recurse_job *job, const char *path, const char *key, const struct value *change)
{
    map_set(map_within(job->changes, path), key, change);
    job->has_real_changes = true;
}

/* Of a link itself, if that is what `path` is. */
static bool ensure_perms(struct recurse_job *job, const char *path, const struct perms *perms)
{
    struct call *call = job->call;
    struct stat status;

    if (lstat(path, &status) == -1)
        return error_errno(call->err, "cannot look at %s", path);

    const struct value *differences = perms_differences(call->arena, perms, &status);

    if (differences->count && !call_is_test(call) && !perms_enforce(path, perms, false, call->err))
        return false;
    for (size_t i = 0; i < differences->count; i++)
        note(job, path, map_key_text(differences, i), differences->entries[i].value);
    return true;
}

/* Under `clean`, an entry of the wrong type is removed. */
static bool clear_the_way(const struct recurse_job *job, const char *path)
{
    struct call *call = job->call;

    if (!call_bool(call, "clean"))
        return error_set(call->err, "%s exists, and is of another kind than its source", path);
    return call_is_test(call) || (backup_before_replacing(call, path) && tree_remove(path, call->err));
}

static bool ensure_dir(struct recurse_job *job, const char *path, const struct value *entry UNUSED)
{
    struct call *call = job->call;
    struct value *change = value_map(call->arena);

    if (path_type(path, false) == S_IFDIR)
        return ensure_perms(job, path, &job->of_dirs);
    /* A planted link must not pass for the directory, nor be given an owner who is trusted. */
    if (dir_exists(path)) {
        struct perms of_link = perms_for_dir_link(path, job->of_dirs);

        return location_check(path, call->err) && ensure_perms(job, path, &of_link);
    }
    if ((path_type(path, false) && !clear_the_way(job, path)) ||
        (!call_is_test(call) && !perms_make_dirs(call->arena, path, &job->of_dirs, call->err)))
        return false;
    map_set_text(change, "directory", "new");
    note(job, path, path, change);
    return true;
}

static bool ensure_copy(struct recurse_job *job, const char *path, const struct value *entry)
{
    struct call *call = job->call;
    struct file_spec spec = job->of_files;
    struct ensured_file done;

    spec.path = path;
    if (!call_bool(call, "create") && path_type(path, true) != S_IFREG)
        return true;
    if (!file_spec_set_source(
            call, &spec, &(struct file_source_request){entry->items[0], strlist_at(entry, 1)}, "file_mode"))
        return false;
    if (dir_exists(path) && !spec.keeps_content) {
        if (!clear_the_way(job, path))
            return false;
        note(job, path, "diff", value_text(call->arena, "Replaced directory with a new file"));
        if (call_is_test(call))
            return true;
    }

    bool ok = ensure_file(call, &spec, &done);

    if (done.changes->count)
        map_set(job->changes, path, done.changes);
    job->has_real_changes |= done.changes->count && !done.is_cosmetic;
    return ok;
}

static bool ensure_link(struct recurse_job *job, const char *path, const struct value *entry)
{
    struct call *call = job->call;
    const char *target = value_str(call->arena, entry);
    mode_t type = path_type(path, false);
    struct perms owner = job->of_files.perms;

    perms_complete_owner(call->arena, &owner);
    if (str_is(path_link_target(call->arena, path), target))
        return ensure_perms(job, path, &owner);
    if (type && type != S_IFLNK && !call_bool(call, "force_symlinks"))
        return error_set(call->err, "%s exists where a symlink should be", path);
    if (!call_is_test(call) &&
        (!backup_before_replacing(call, path) || (type == S_IFDIR && !tree_remove(path, call->err)) ||
         !install_symlink(path, target, &owner, call->err)))
        return false;
    note(job, path, "new", value_text(call->arena, path));
    return true;
}

/* A path that fails does not stop the others. */
static void ensure_all(struct recurse_job *job, const struct value *entries, ensure_function *ensure)
{
    struct call *call = job->call;

    for (size_t i = 0; i < entries->count; i++) {
        const char *path = path_join(call->arena, job->root, map_key_text(entries, i));

        if (!ensure(job, path, entries->entries[i].value))
            COMMENT_ADD(job->failures, "#### %s ####\n%s", path, call->err->text);
    }
}

static struct value *report(const struct recurse_job *job)
{
    struct call *call = job->call;

    if (job->failures->count)
        return state_changes(state_failed(call, "%s", strlist_join(job->failures, "\n\n")), job->changes);
    if (!job->changes->count)
        return state_good(call, "The directory %s matches its source", job->root);

    struct value *result = state_changed(
        call, "%s %s", state_tense(call, "Would recursively update", "Recursively updated"), job->root);

    if (!job->has_real_changes && !map_get(job->changes, "removed"))
        map_set(result, "skip_req", value_bool(true));
    return state_changes(result, job->changes);
}

struct value *file_recurse(struct call *call)
{
    struct recurse_job job = {call,
                              path_absolute_argument(call, "name"),
                              {.dir_mode = -1},
                              .changes = value_map(call->arena),
                              .failures = value_list(call->arena)};
    struct recurse_layout layout;

    if (call_given(call, "mode"))
        return call_fail(call,
                         "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.");
    if (!job.root || !arguments_perms(call, "file_mode", &job.of_files.perms) ||
        !arguments_perms(call, "dir_mode", &job.of_dirs) || !file_spec_read_copy(call, &job.of_files))
        return NULL;
    job.root = path_normalized(call->arena, job.root);
    if (path_type(job.root, false) && !dir_exists(job.root))
        return call_fail(call, "Cannot copy into %s: it is not a directory", job.root);
    if (call_lists_none(call, "include_pat") && call_bool(call, "clean"))
        return call_fail(call, "include_pat is an empty list, so clean would remove everything");
    if (!recurse_layout_read(call, &layout))
        return NULL;

    struct value *names = value_map(call->arena);

    map_update(names, layout.directories);
    map_update(names, layout.files);
    map_update(names, layout.links);
    managed_paths_note(call, job.root, names);
    if (!ensure_dir(&job, job.root, NULL))
        return NULL;
    ensure_all(&job, layout.directories, ensure_dir);
    ensure_all(&job, layout.files, ensure_copy);
    ensure_all(&job, layout.links, ensure_link);
    if (!job.failures->count && call_bool(call, "clean")) {
        const struct value *removed = clean_dir(call, job.root, names);

        if (!removed)
            list_append_text(job.failures, call->err->text);
        else if (removed->count)
            map_set(job.changes, "removed", removed);
    }
    return report(&job);
}

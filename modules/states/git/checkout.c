#include "modules/states/git/checkout.h"

#include <ctype.h>
#include <dirent.h>

#include "common/base/redact.h"
#include "common/value/change.h"
#include "modules/states/common/report.h"
#include "system/file/backup.h"
#include "system/file/fetch.h"
#include "system/file/path.h"
#include "system/file/tree.h"

bool checkout_start(struct call *call, const char *remote, struct checkout *job)
{
    const char *target = path_absolute_argument(call, "target");

    *job = (struct checkout){call,
                             git_at(call, target),
                             target,
                             url_shown(call->arena, call_cstring(call, "name")),
                             remote,
                             .changes = value_map(call->arena),
                             .comments = value_list(call->arena)};
    if (!target || !tool_check_name(call, remote) ||
        !tool_check_path(call, argument_text(call, "user"), path_join(call->arena, target, ".git")))
        return false;
    if (file_exists(target) && !dir_exists(target))
        return error_set(call->err, "The target %s is not a directory", target);
    return git_connect(&job->git, call_cstring(call, "name"), fetch_saltenv(call));
}

bool checkout_exists(const struct checkout *job, bool is_bare)
{
    return file_exists(path_join(job->call->arena, job->target, is_bare ? "refs" : ".git"));
}

static const char *as_commit_id(struct arena *arena, const char *rev)
{
    char *id = arena_copy(arena, bytes_of(rev));

    for (char *digit = id; *digit; digit++) {
        if (!isxdigit((unsigned char)*digit))
            return NULL;
        *digit = (char)tolower((unsigned char)*digit);
    }
    return *id ? id : NULL;
}

bool checkout_resolve(struct checkout *job, const char *rev)
{
    static const char *const prefixes[] = {"refs/heads/", "refs/tags/", ""};
    struct call *call = job->call;

    job->refs = git_remote_refs(&job->git, STRLIST(call->arena, "--symref"), NULL);
    if (!job->refs)
        return error_prefix(call->err, "Failed to check remote refs");
    if (str_is(rev, "HEAD")) {
        job->commit = map_cstring(job->refs, "HEAD");
        job->ref = map_cstring(job->refs, "ref:");
    }
    for (size_t i = 0; !job->commit && i < COUNT_OF(prefixes); i++) {
        const char *ref = arena_printf(call->arena, "%s%s", prefixes[i], rev);
        const char *peeled = map_cstring(job->refs, arena_printf(call->arena, "%s^{}", ref));

        job->commit = peeled ? peeled : map_cstring(job->refs, ref);
        job->ref = job->commit ? ref : NULL;
    }
    if (!job->commit)
        job->commit = as_commit_id(call->arena, rev);
    return job->commit || str_is(rev, "HEAD") ||
           error_set(call->err, "The remote has no branch, tag or commit '%s'", rev);
}

const char *checkout_find_commit(const struct checkout *job, const char *rev)
{
    return GIT(&job->git, "rev-parse", "--verify", "--quiet",
               arena_printf(job->call->arena, "%s^{commit}", rev));
}

bool checkout_is_dirty(const struct checkout *job, bool *is_dirty)
{
    const char *edits =
        GIT(&job->git, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules");

    *is_dirty = edits && *edits;
    return edits != NULL;
}

static struct value *names_in(struct arena *arena, const char *dir)
{
    struct value *names = value_list(arena);
    DIR *stream = opendir(dir);

    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        if (!str_is(entry->d_name, ".") && !str_is(entry->d_name, ".."))
            list_append_text(names, entry->d_name);
    }
    if (stream)
        closedir(stream);
    return names;
}

bool checkout_back_up_edits(const struct checkout *job)
{
    struct call *call = job->call;
    struct process_result result;

    if (!backup_is_wanted(call) || call_is_test(call))
        return true;
    if (!git_try(&job->git, STRLIST(call->arena, "diff", "--name-only", "-z", "HEAD"), &result))
        return false;

    const struct value *names = list_split(call->arena, result.out, BYTES("\0"));

    for (size_t i = 0; i < names->count; i++) {
        const char *path = path_join(call->arena, job->target, strlist_at(names, i));

        if (path_type(path, false) == S_IFREG && !backup_keep(call, path))
            return false;
    }
    return true;
}

bool checkout_is_empty(struct arena *arena, const char *dir)
{
    return !names_in(arena, dir)->count;
}

bool checkout_empty_directory(struct call *call, const char *dir)
{
    const struct value *names = names_in(call->arena, dir);

    if (str_is(path_resolved(call->arena, dir), "/"))
        return error_set(call->err, "%s is the root of the file system, which is never emptied", dir);
    for (size_t i = 0; !call_is_test(call) && i < names->count; i++) {
        const char *path = path_join(call->arena, dir, strlist_at(names, i));

        if (!backup_before_replacing(call, path) || !tree_remove(path, call->err))
            return false;
    }
    return true;
}

bool checkout_clone(const struct checkout *job, const struct value *flags, bool forces)
{
    struct call *call = job->call;
    struct value *words = STRLIST(call->arena, "clone");
    struct git outside = job->git;

    if (!checkout_is_empty(call->arena, job->target)) {
        if (!forces)
            return error_set(call->err,
                             "%s is neither empty nor a git repository. To remove what it holds and clone, "
                             "set force_clone: True",
                             job->target);
        if (!checkout_empty_directory(call, job->target))
            return false;
        map_set(job->changes, "forced clone", value_bool(true));
    }
    outside.dir = NULL;
    list_extend(words, flags);
    if (!call_is_test(call) && !git_run(&outside, STRLIST_ADD(words, "--", job->git.url, job->target)))
        return false;
    map_set(job->changes, "new", value_printf(call->arena, "%s => %s", job->shown, job->target));
    return true;
}

bool checkout_set_url(const struct checkout *job)
{
    struct call *call = job->call;
    const char *key = arena_printf(call->arena, "remote.%s.url", job->remote);
    const struct value *found = git_config_find(&job->git, "--get-all", key, NULL);
    const char *now = map_get(found, key) ? strlist_at(map_get(found, key), 0) : NULL;

    if (!found || str_is(now, job->git.url))
        return found != NULL;
    if (!call_is_test(call) &&
        !GIT(&job->git, "remote", now ? "set-url" : "add", "--", job->remote, job->git.url))
        return false;
    map_set(job->changes, arena_printf(call->arena, "remotes/%s", job->remote),
            change_old_new_text(call->arena, now ? url_shown(call->arena, now) : NULL, job->shown));
    return true;
}

bool checkout_fetch_commit(struct checkout *job)
{
    const char *commit = checkout_find_commit(job, job->commit);

    if (!commit && GIT(&job->git, "fetch", "--no-tags", job->remote, job->ref ? job->ref : job->commit))
        commit = checkout_find_commit(job, job->commit);
    if (!commit)
        return error_prefix(job->call->err, "Revision '%s' does not exist in the remote repository",
                            job->commit);
    job->commit = commit;
    return true;
}

bool checkout_update_submodules(const struct checkout *job)
{
    struct call *call = job->call;

    if (!call_bool(call, "submodules") || !file_exists(path_join(call->arena, job->target, ".gitmodules")))
        return true;

    const char *before = GIT(&job->git, "submodule", "status", "--recursive");

    /* A line starts with - for a missing submodule, and with + for a submodule at another commit. */
    if (!before || !(*before == '-' || *before == '+' || strstr(before, "\n-") || strstr(before, "\n+")))
        return before != NULL;
    if (!call_is_test(call) && !GIT(&job->git, "submodule", "update", "--init", "--recursive")) {
        struct error cause = *call->err;

        /* When one clone fails, git leaves the others without their files, and later takes them for done. */
        GIT(&job->git, "submodule", "foreach", "--recursive",
            "test -e \"$(git rev-parse --git-path index)\" || git read-tree -u --reset HEAD");
        return error_set(call->err, "Failed to update submodules: %s", cause.text);
    }
    /* Submodules with `update = none` stay missing. */
    if (!job->changes->count &&
        (call_is_test(call) || !str_is(before, GIT(&job->git, "submodule", "status", "--recursive"))))
        map_set_text(job->changes, "submodules", "updated");
    return true;
}

struct value *checkout_result(const struct checkout *job, bool ok)
{
    struct call *call = job->call;
    struct value *result;

    if (!ok)
        result = state_failed(call, "%s", call->err->text);
    else if (!job->changes->count)
        result = state_good(call, "Repository %s is up-to-date", job->target);
    else if (job->comments->count)
        result = state_changed(call, "%s", strlist_join(job->comments, ". "));
    else if (map_get(job->changes, "new"))
        result = state_changed(call, "%s %s to %s", job->shown,
                               state_tense(call, "would be cloned", "cloned"), job->target);
    else
        result = state_changed(call, "Repository %s %s updated", job->target,
                               state_tense(call, "would be", "was"));
    return state_changes(result, job->changes);
}

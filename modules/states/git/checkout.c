#include "modules/states/git/checkout.h"

#include "modules/exec/file/path.h"
#include "modules/exec/file/tree.h"
#include "modules/exec/git/git.h"
#include "modules/states/admin/report.h"
#include "transport/client/http.h"

struct checkout {
    struct call *call;
    const char *url;
    const char *target;
    const char *remote;
    bool is_bare;

    const char *commit;   /* that is wanted; it may be cut short */
    const char *upstream; /* the remote's branch, or NULL for a tag or a commit */
    const char *branch;   /* to be checked out, or NULL for whichever is */
    struct value *changes;
};

static const char *shown_url(const struct checkout *job)
{
    return url_without_credentials(job->call->arena, job->url);
}

static const char *default_branch(const struct checkout *job)
{
    const char *listed = GIT_REMOTE(job->call, NULL, "ls-remote", "--symref", "--", job->url, "HEAD");

    return listed && str_starts(listed, "ref: refs/heads/")
               ? str_before(job->call->arena, listed + strlen("ref: refs/heads/"), " \t")
               : NULL;
}

static bool resolve(struct checkout *job)
{
    struct call *call = job->call;
    const char *rev = call_bool(call, "rev") ? call_cstring(call, "rev") : "HEAD";
    const struct value *refs = git_remote_refs(call, job->url);
    const char *const forms[] = {arena_printf(call->arena, "refs/heads/%s", rev),
                                 arena_printf(call->arena, "refs/tags/%s^{}", rev),
                                 arena_printf(call->arena, "refs/tags/%s", rev), rev};

    if (!refs)
        return error_prefix(call->err, "Failed to check remote refs");
    for (size_t i = 0; !job->commit && i < COUNT_OF(forms); i++)
        job->commit = map_cstring(refs, forms[i]);
    job->upstream = map_get(refs, forms[0]) ? rev : str_is(rev, "HEAD") ? default_branch(job) : NULL;
    if (!job->commit && *rev && !rev[strspn(rev, "0123456789abcdef")])
        job->commit = rev;
    if (str_is(call->function->name, "detached"))
        job->upstream = NULL;
    return job->commit || (!refs->count && str_is(rev, "HEAD")) ||
           error_set(call->err, "No revision matching '%s' exists in the remote repository", rev);
}

static bool has_commit(const struct checkout *job)
{
    return GIT(job->call, job->target, "cat-file", "-e",
               arena_printf(job->call->arena, "%s^{commit}", job->commit)) != NULL;
}

static bool fetch(const struct checkout *job)
{
    struct call *call = job->call;
    struct value *words = WORDS(call->arena, "fetch", call_bool(call, "force_fetch") ? "--force" : NULL,
                                call_bool(call, "fetch_tags") ? "--tags" : NULL);

    words_add_option(words, "--depth", call_cstring(call, "depth"));
    if (!git_run(call, job->target, WORDS_ADD(words, job->remote), false))
        return false;
    /* A shallow clone follows one branch, and a commit may be on none. */
    return !job->commit || has_commit(job) ||
           GIT_REMOTE(call, job->target, "fetch", job->remote, job->commit) ||
           error_set(call->err, "Revision '%s' does not exist in the remote repository", job->commit);
}

static bool finish(const struct checkout *job)
{
    struct call *call = job->call;
    const char *tracked =
        job->upstream ? arena_printf(call->arena, "%s/%s", job->remote, job->upstream) : NULL;

    if (tracked && GIT(call, job->target, "symbolic-ref", "HEAD") &&
        GIT(call, job->target, "rev-parse", "--verify", tracked) &&
        !GIT(call, job->target, "branch", "--set-upstream-to", tracked))
        return false;
    return !call_bool(call, "submodules") ||
           GIT_REMOTE(call, job->target, "submodule", "update", "--init", "--recursive");
}

static bool is_empty(struct arena *arena, const char *folder)
{
    return !words_glob(arena, path_join(arena, folder, "*"))->count &&
           !words_glob(arena, path_join(arena, folder, ".[!.]*"))->count;
}

static bool clone(const struct checkout *job)
{
    struct call *call = job->call;
    struct value *words = WORDS(call->arena, "clone",
                                call_bool(call, "mirror") ? "--mirror"
                                : job->is_bare            ? "--bare"
                                                          : NULL);

    words_add_option(words, "--origin", job->is_bare ? NULL : job->remote);
    words_add_option(words, "--depth", call_cstring(call, "depth"));
    words_add_option(words, "--branch", job->is_bare ? NULL : job->upstream);
    if (!git_run(call, NULL, WORDS_ADD(words, "--", job->url, job->target), false))
        return false;
    if (job->is_bare || !job->commit)
        return true;
    if (!has_commit(job) && !fetch(job))
        return false;
    if (str_is(call->function->name, "detached"))
        return GIT(call, job->target, "checkout", "--detach", job->commit) && finish(job);
    return (!job->branch || GIT(call, job->target, "checkout", "-B", job->branch)) &&
           GIT(call, job->target, "reset", "--hard", job->commit) && finish(job);
}

static struct value *create(const struct checkout *job)
{
    struct call *call = job->call;

    if (file_exists(job->target) && !is_empty(call->arena, job->target)) {
        if (!call_bool(call, "force_clone"))
            return call_fail(
                call,
                "Target '%s' exists, is non-empty and is not a git repository. Set the 'force_clone' option "
                "to True to remove this directory's contents and proceed with cloning the remote repository",
                job->target);
        map_set(job->changes, "forced clone", value_bool(true));
        if (!call_is_dry(call) && !tree_remove(job->target, call->err))
            return NULL;
    }
    if (!call_is_dry(call) && !clone(job))
        return NULL;
    map_set(job->changes, "new", value_printf(call->arena, "%s => %s", shown_url(job), job->target));
    if (job->commit && !job->is_bare)
        map_set(
            job->changes, "revision",
            old_and_new_text(call->arena, NULL,
                             call_is_dry(call) ? job->commit : GIT(call, job->target, "rev-parse", "HEAD")));
    return state_changes(state_changed(call, "%s %s to %s", shown_url(job),
                                       state_tense(call, "would be cloned", "cloned"), job->target),
                         job->changes);
}

static bool settle_remote(const struct checkout *job)
{
    struct call *call = job->call;
    const char *now =
        GIT(call, job->target, "config", "--get", arena_printf(call->arena, "remote.%s.url", job->remote));

    if (str_is(now, job->url))
        return true;
    map_set(job->changes, arena_printf(call->arena, "remotes/%s", job->remote),
            old_and_new_text(call->arena, now ? url_without_credentials(call->arena, now) : NULL,
                             shown_url(job)));
    return call_is_dry(call) ||
           GIT(call, job->target, "remote", now ? "set-url" : "add", "--", job->remote, job->url);
}

/* Nothing of the user's is lost unless force_reset or force_checkout says so. */
static bool move(const struct checkout *job, const char *branch_now, bool is_dirty)
{
    struct call *call = job->call;
    bool resets = call_bool(call, "force_reset") || call_bool(call, "hard_reset");
    const char *force = call_bool(call, "force_checkout") || resets ? "--force" : NULL;

    if (is_dirty && !force)
        return error_set(call->err, "Repository would be updated, but there are uncommitted changes. Set "
                                    "'force_reset' to True to force this update and discard these changes.");
    if (call_is_dry(call))
        return true;
    if (!fetch(job))
        return false;
    if (str_is(call->function->name, "detached"))
        return GIT(call, job->target, "checkout", force, "--detach", job->commit) && finish(job);
    if (job->branch && !str_is(job->branch, branch_now)) {
        bool exists = GIT(call, job->target, "show-ref", "--verify",
                          arena_printf(call->arena, "refs/heads/%s", job->branch));

        if (!GIT(call, job->target, "checkout", force, exists ? NULL : "-b", job->branch,
                 exists ? "--" : job->commit))
            return false;
    }
    if (!resets && GIT(call, job->target, "rev-parse", "--verify", "HEAD") &&
        !GIT(call, job->target, "merge-base", "--is-ancestor", "HEAD", job->commit))
        return error_set(call->err, "Repository would be updated, but this is not a fast-forward merge. Set "
                                    "'force_reset' to True to force this update.");
    return (resets ? GIT(call, job->target, "reset", "--hard", job->commit)
                   : GIT(call, job->target, "merge", "--ff-only", job->commit)) &&
           finish(job);
}

static bool update_working_copy(const struct checkout *job)
{
    struct call *call = job->call;
    const char *head = GIT(call, job->target, "rev-parse", "--verify", "HEAD");
    const char *branch = GIT(call, job->target, "symbolic-ref", "--short", "HEAD");
    const char *edits =
        GIT(call, job->target, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules");
    bool is_behind = !head || !str_starts(head, job->commit);
    bool switches = job->branch && !str_is(job->branch, branch);
    const struct value *force = call_value(call, "force_reset");
    bool discards =
        edits && *edits && ((force->type == VALUE_BOOL && force->boolean) || call_bool(call, "hard_reset"));

    if (!edits || !(is_behind || switches || discards))
        return edits != NULL;
    if (!call_bool(call, "update_head"))
        return call_is_dry(call) || fetch(job);
    if (!move(job, branch, *edits))
        return false;
    if (is_behind)
        map_set(
            job->changes, "revision",
            old_and_new_text(call->arena, head,
                             call_is_dry(call) ? job->commit : GIT(call, job->target, "rev-parse", "HEAD")));
    if (switches)
        map_set(job->changes, "local branch", old_and_new_text(call->arena, branch, job->branch));
    if (*edits)
        map_set(job->changes, "forced update", value_bool(true));
    return true;
}

static bool update_bare(const struct checkout *job)
{
    struct call *call = job->call;
    const char *before = GIT(call, job->target, "for-each-ref");

    if (!before || call_is_dry(call))
        return before != NULL;
    if (!GIT_REMOTE(call, job->target, "fetch", "--tags", "--prune", job->remote,
                    call_bool(call, "mirror") ? NULL : "+refs/heads/*:refs/heads/*"))
        return false;
    if (!str_is(before, GIT(call, job->target, "for-each-ref")))
        map_set_text(job->changes, "fetch", "The refs were updated");
    return true;
}

static bool describe(struct call *call, struct checkout *job)
{
    *job = (struct checkout){call,
                             call_cstring(call, "name"),
                             path_absolute_argument(call, "target"),
                             call_cstring(call, "remote"),
                             call_bool(call, "bare") || call_bool(call, "mirror"),
                             .branch = argument_text(call, "branch"),
                             .changes = value_map(call->arena)};
    return job->target && tool_check_names(call, WORDS(call->arena, job->remote, job->branch));
}

static bool is_repository(const struct checkout *job)
{
    return file_exists(path_join(job->call->arena, job->target, job->is_bare ? "refs" : ".git"));
}

struct value *checkout_latest(struct call *call)
{
    struct checkout job;

    if (!describe(call, &job))
        return NULL;
    if (call_is_dry(call) && !tool_exists(call, "git"))
        return state_pending(call, "git is not installed, but an earlier state may install it");
    if (!resolve(&job))
        return NULL;
    if (!is_repository(&job))
        return create(&job);
    if (!settle_remote(&job) || !(job.is_bare ? update_bare(&job) : !job.commit || update_working_copy(&job)))
        return NULL;
    if (!job.changes->count)
        return state_good(call, "Repository %s is up-to-date", job.target);
    return state_changes(
        state_changed(call, "Repository %s %s updated", job.target, state_tense(call, "would be", "was")),
        job.changes);
}

struct value *checkout_cloned(struct call *call)
{
    struct checkout job;

    if (!describe(call, &job))
        return NULL;
    job.upstream = job.branch;
    if (!is_repository(&job))
        return create(&job);

    const char *branch = GIT(call, job.target, "symbolic-ref", "--short", "HEAD");

    if (!job.branch || str_is(job.branch, branch))
        return state_good(call, "Repository already exists at %s", job.target);
    if (!call_is_dry(call) && !GIT(call, job.target, "checkout", job.branch, "--"))
        return NULL;
    return state_change(
        state_changed(call, "Branch %s changed to '%s'", state_tense(call, "would be", "was"), job.branch),
        "branch", old_and_new_text(call->arena, branch, job.branch));
}

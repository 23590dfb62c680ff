/* git.latest. */
#include <fnmatch.h>

#include "common/value/change.h"
#include "modules/states/common/report.h"
#include "modules/states/git/checkout.h"

#define HEADS "refs/heads/"
#define TAGS "refs/tags/"

/* The working copy, before anything is done to it. */
struct position {
    const char *head;   /* NULL before the first commit */
    const char *branch; /* NULL if HEAD is detached */
    bool switches;      /* to the branch that the state names */
    const char *base;   /* the commit that is to be moved on from: that branch's, or NULL if it is new */
    bool is_dirty;
};

static const char *remote_branch(const struct checkout *job)
{
    return job->ref && str_starts(job->ref, HEADS) ? job->ref + strlen(HEADS) : NULL;
}

static const char *depth_of(const struct call *call)
{
    return call_int(call, "depth") > 0 ? value_str(call->arena, call_value(call, "depth")) : NULL;
}

static const char *branch_refspec(const struct checkout *job, const char *branch, bool forces)
{
    return arena_printf(job->call->arena, "%s" HEADS "%s:refs/remotes/%s/%s", forces ? "+" : "", branch,
                        job->remote, branch);
}

static const char *tag_refspec(const struct checkout *job, const char *tag)
{
    return arena_printf(job->call->arena, "+" TAGS "%s:" TAGS "%s", tag, tag);
}

/*
 * A shallow copy gets only the ref that it follows, and without --depth: that would cut the new commits off
 * from the old, and nothing could be a fast-forward.
 */
static bool fetch(struct checkout *job)
{
    struct call *call = job->call;
    const char *branch = remote_branch(job);
    bool wants_tags = call_bool(call, "fetch_tags") && !depth_of(call);

    /* Only the branch that is followed is guarded: a rewritten one that nobody here uses stops nothing. */
    if (branch && !GIT(&job->git, "fetch", "--no-tags", "--refmap=", job->remote,
                       branch_refspec(job, branch, call_bool(call, "force_fetch"))))
        return error_prefix(
            call->err, "Fetch failed%s",
            call_bool(call, "force_fetch") ? "" : ". If the branch was rewritten, set 'force_fetch' to True");
    if (job->ref && str_starts(job->ref, TAGS) &&
        !GIT(&job->git, "fetch", "--no-tags", job->remote, tag_refspec(job, job->ref + strlen(TAGS))))
        return false;
    if (!depth_of(call) && !GIT(&job->git, "fetch", "--no-tags", job->remote,
                                branch_refspec(job, call_cstring(call, "refspec_branch"), true),
                                wants_tags ? tag_refspec(job, call_cstring(call, "refspec_tag")) : NULL))
        return false;
    return checkout_fetch_commit(job);
}

/* Which tags the remote has and the copy lacks, and the other way round. */
static bool compare_tags(const struct checkout *job, struct value *new, struct value *gone)
{
    struct call *call = job->call;
    const char *listed = GIT(&job->git, "for-each-ref", "--format=%(refname)", TAGS);
    const struct value *own = strlist_split(call->arena, listed ? listed : "");
    struct value *known = value_map(call->arena);

    for (size_t i = 0; i < own->count; i++) {
        map_put(known, own->items[i], value_bool(true));
        if (call_bool(call, "sync_tags") && !map_find(job->refs, own->items[i]))
            list_append_text(gone, strlist_at(own, i) + strlen(TAGS));
    }
    for (size_t i = 0; call_bool(call, "fetch_tags") && !depth_of(call) && i < job->refs->count; i++) {
        const char *ref = map_key_text(job->refs, i);

        if (str_starts(ref, TAGS) && !str_ends(ref, "^{}") && !map_get(known, ref) &&
            fnmatch(call_cstring(call, "refspec_tag"), ref + strlen(TAGS), 0) == 0)
            list_append_text(new, ref + strlen(TAGS));
    }
    return listed != NULL;
}

/* Fetches, if the commit, the remote's branch or a tag is new. */
static bool fetch_if_behind(struct checkout *job)
{
    struct call *call = job->call;
    struct value *new = value_list(call->arena);
    struct value *gone = value_list(call->arena);
    const char *branch = remote_branch(job);
    bool is_tag = job->ref && str_starts(job->ref, TAGS);
    const char *known = checkout_find_commit(
        job, branch   ? arena_printf(call->arena, "refs/remotes/%s/%s", job->remote, branch)
             : is_tag ? job->ref
                      : job->commit);
    bool is_known = known && (!job->ref || str_is(known, job->commit));

    if (is_tag && known && !is_known && !call_bool(call, "force_reset") &&
        checkout_find_commit(job, job->commit))
        return error_set(call->err,
                         "The tag '%s' has moved from %.7s to %.7s. To follow it, set force_reset: True",
                         job->ref + strlen(TAGS), known, job->commit);
    if (!compare_tags(job, new, gone))
        return false;
    if (is_known)
        job->commit = known;
    for (size_t i = 0; !call_is_test(call) && i < gone->count; i++) {
        if (!GIT(&job->git, "update-ref", "-d", arena_printf(call->arena, TAGS "%s", strlist_at(gone, i))))
            return false;
    }
    if (gone->count)
        map_set(job->changes, "deleted_tags", gone);
    if (!call_is_test(call) && (!is_known || new->count) && !fetch(job))
        return false;
    if (new->count)
        map_set(job->changes, "new_tags", new);
    return true;
}

static bool read_position(const struct checkout *job, struct position *now)
{
    struct call *call = job->call;
    const char *wanted = argument_text(call, "branch");
    const char *ref = GIT(&job->git, "symbolic-ref", "--quiet", "HEAD");

    now->head = checkout_find_commit(job, "HEAD");
    now->branch = ref && str_starts(ref, HEADS) ? ref + strlen(HEADS) : NULL;
    now->switches = wanted && !str_is(wanted, now->branch);
    now->base =
        now->switches ? checkout_find_commit(job, arena_printf(call->arena, HEADS "%s", wanted)) : now->head;
    return checkout_is_dirty(job, &now->is_dirty);
}

/* A test=True run may lack the commit, and then cannot tell. */
static bool is_fast_forward(const struct checkout *job, const char *base)
{
    return !base || str_is(base, job->commit) ||
           (call_is_test(job->call) && !checkout_find_commit(job, job->commit)) ||
           GIT(&job->git, "merge-base", "--is-ancestor", base, job->commit);
}

/* Nothing of the user's is lost unless force_reset or force_checkout says so. */
static bool move(const struct checkout *job, const struct position *now)
{
    struct call *call = job->call;
    const char *branch = argument_text(call, "branch");
    bool may_reset = call_bool(call, "force_reset");
    bool diverges = !is_fast_forward(job, now->base);

    if (now->is_dirty && now->switches && !call_bool(call, "force_checkout") && !may_reset)
        return error_set(call->err,
                         "The branch '%s' has uncommitted changes. To discard them, set force_checkout: True",
                         now->branch ? now->branch : "HEAD");
    if (!may_reset && diverges)
        return error_set(call->err,
                         "Going from %.7s to %.7s is not a fast-forward. To discard the local commits, set "
                         "force_reset: True",
                         now->base, job->commit);
    if (!may_reset && now->is_dirty && !now->switches)
        return error_set(
            call->err,
            "Cannot update to %.7s over uncommitted changes. To discard them, set force_reset to "
            "True or remote-changes",
            job->commit);
    if (now->is_dirty && !checkout_back_up_edits(job))
        return false;
    if (!call_is_test(call) && now->switches &&
        !GIT(&job->git, "checkout", now->is_dirty ? "--force" : NULL, now->base ? NULL : "-b", branch,
             now->base ? "--" : job->commit))
        return false;
    if (now->switches)
        map_set(job->changes, "local branch", change_old_new_text(call->arena, now->branch, branch));
    if (!call_is_test(call) &&
        !(diverges || now->is_dirty ? GIT(&job->git, "reset", "--hard", job->commit)
                                    : GIT(&job->git, "merge", "--ff-only", job->commit)))
        return false;
    if (now->is_dirty)
        COMMENT_ADD(job->comments, "Uncommitted changes %s discarded", state_tense(call, "would be", "were"));
    if (now->base && !str_is(now->base, job->commit))
        COMMENT_ADD(job->comments, "Repository %s %s to %.7s", state_tense(call, "would be", "was"),
                    diverges ? "hard-reset" : state_tense(call, "updated", "fast-forwarded"), job->commit);
    if (!str_is(now->head, job->commit))
        map_set(job->changes, "revision", change_old_new_text(call->arena, now->head, job->commit));
    if (diverges || (now->is_dirty && str_is(now->head, job->commit)))
        map_set(job->changes, "forced update", value_bool(true));
    return true;
}

/* The local branch follows the remote's; at a tag or a commit it follows none. `rev: HEAD` leaves it be. */
static bool set_upstream(const struct checkout *job)
{
    struct call *call = job->call;
    const char *branch = remote_branch(job);

    if (call_is_test(call) || str_is(call_cstring(call, "rev"), "HEAD"))
        return true;

    const char *wanted = branch ? arena_printf(call->arena, "refs/remotes/%s/%s", job->remote, branch) : NULL;
    const char *now = GIT(&job->git, "rev-parse", "--symbolic-full-name", "@{upstream}");

    if ((wanted ? str_is(now, wanted) : !now) || !GIT(&job->git, "symbolic-ref", "--quiet", "HEAD"))
        return true;
    if (!wanted)
        return GIT(&job->git, "branch", "--unset-upstream") != NULL;
    /* A shallow clone knows of one branch only. */
    return GIT(&job->git, "branch", "--set-upstream-to", wanted) ||
           (GIT(&job->git, "remote", "set-branches", "--add", job->remote, branch) &&
            GIT(&job->git, "branch", "--set-upstream-to", wanted));
}

static bool update(struct checkout *job, bool *keeps_edits)
{
    struct call *call = job->call;
    struct position now;

    if (!read_position(job, &now))
        return false;
    if (!job->commit)
        return !now.head || error_set(call->err, "Remote repository is empty, or its HEAD names no branch");
    if (!fetch_if_behind(job))
        return false;
    if (!call_bool(call, "update_head") && !now.switches && !str_is(now.head, job->commit))
        return true;

    bool discards = now.is_dirty && call_bool(call, "force_reset") &&
                    !value_is_text(call_value(call, "force_reset"), "remote-changes");
    bool moves = discards || now.switches || !str_is(now.head, job->commit);

    *keeps_edits = now.is_dirty && !moves;
    return (!moves || move(job, &now)) && set_upstream(job) && checkout_update_submodules(job);
}

static bool create(struct checkout *job)
{
    struct call *call = job->call;
    const char *branch = argument_text(call, "branch");
    struct value *flags = STRLIST(call->arena, "--origin", job->remote);
    bool is_named = remote_branch(job) || (job->ref && str_starts(job->ref, TAGS));

    /* As in Salt, the local branch otherwise has the name of the remote's first one, whatever `rev` is. */
    if (is_named && (depth_of(call) || !map_get(job->refs, "HEAD")))
        STRLIST_ADD(flags, "--branch", strchr(job->ref + strlen("refs/"), '/') + 1);
    strlist_add_option(flags, "--depth", depth_of(call));
    if (!checkout_clone(job, flags, call_bool(call, "force_clone")))
        return false;
    if (!job->commit)
        return true;
    if (!call_is_test(call)) {
        /* A commit that is cut short can only be found in the whole history. */
        if (depth_of(call) && !checkout_fetch_commit(job) &&
            !GIT(&job->git, "fetch", "--unshallow", job->remote, branch_refspec(job, "*", true)))
            return false;
        if (!checkout_fetch_commit(job) || !(branch ? GIT(&job->git, "checkout", "-B", branch, job->commit)
                                                    : GIT(&job->git, "reset", "--hard", job->commit)))
            return false;
    }
    map_set(job->changes, "revision", change_old_new_text(call->arena, NULL, job->commit));
    return call_is_test(call) || (set_upstream(job) && checkout_update_submodules(job));
}

static bool bare_is_current(const struct checkout *job, bool *is_current)
{
    struct call *call = job->call;
    const char *listed = GIT(&job->git, "for-each-ref", "--format=%(refname) %(objectname)");
    const struct value *words = strlist_split(call->arena, listed ? listed : "");
    struct value *own = value_map(call->arena);
    bool is_mirror = call_bool(call, "mirror");

    *is_current = true;
    for (size_t i = 0; i + 1 < words->count; i += 2) {
        map_put(own, words->items[i], words->items[i + 1]);
        *is_current &= !is_mirror || map_find(job->refs, words->items[i]);
    }
    for (size_t i = 0; i < job->refs->count; i++) {
        const char *ref = map_key_text(job->refs, i);
        bool counts =
            is_mirror ? str_starts(ref, "refs/")
                      : str_starts(ref, HEADS) || (str_starts(ref, TAGS) && call_bool(call, "fetch_tags"));

        if (counts && !str_ends(ref, "^{}"))
            *is_current &= str_is(map_cstring(own, ref), map_cstring(job->refs, ref));
    }
    return listed != NULL;
}

/* Only a mirror loses what was pushed to it. */
static bool fetch_bare(struct checkout *job)
{
    struct call *call = job->call;
    bool is_mirror = call_bool(call, "mirror");
    struct value *flags = STRLIST(call->arena, is_mirror ? "--mirror" : "--bare");
    bool is_current;

    strlist_add_option(flags, "--depth", depth_of(call));
    strlist_add_option(flags, "--origin", str_is(job->remote, "origin") ? NULL : job->remote);
    if (!checkout_exists(job, true))
        return checkout_clone(job, depth_of(call) ? STRLIST_ADD(flags, "--no-single-branch") : flags,
                              call_bool(call, "force_clone"));
    if (!checkout_set_url(job) || !bare_is_current(job, &is_current))
        return false;
    if (is_current)
        return true;
    if (!call_is_test(call) &&
        !(is_mirror ? GIT(&job->git, "fetch", "--prune", job->remote, "+refs/*:refs/*")
                    : GIT(&job->git, "fetch", call_bool(call, "force_fetch") ? "--force" : NULL, "--no-tags",
                          job->remote, "refs/heads/*:refs/heads/*",
                          call_bool(call, "fetch_tags") ? tag_refspec(job, "*") : NULL)))
        return false;
    map_set_text(job->changes, "fetch", "The refs were updated");
    return true;
}

static bool ensure_bare(struct checkout *job)
{
    const char *old = checkout_exists(job, true) ? checkout_find_commit(job, "HEAD") : NULL;

    if (!fetch_bare(job))
        return false;

    const char *new = !job->changes->count      ? old
                      : call_is_test(job->call) ? job->commit
                                                : checkout_find_commit(job, "HEAD");

    if (new && !str_is(old, new))
        map_set(job->changes, "revision", change_old_new_text(job->call->arena, old, new));
    return true;
}

struct value *git_latest(struct call *call)
{
    const struct value *force = call_value(call, "force_reset");
    const char *rev = call_cstring(call, "rev");
    bool is_bare = call_bool(call, "bare") || call_bool(call, "mirror");
    bool keeps_edits = false;
    struct checkout job;

    if (value_is_string(force) && !value_is_text(force, "remote-changes"))
        return call_fail(call, "force_reset takes True, False or remote-changes");
    if (is_bare && !str_is(rev, "HEAD"))
        return call_fail(call, "A bare or mirror repository has no checkout, so it takes no rev");
    if (!tool_check_names(call, STRLIST(call->arena, rev, argument_text(call, "branch"))) ||
        !checkout_start(call, call_cstring(call, "remote"), &job))
        return NULL;
    if (call_is_test(call) && !tool_exists(call, "git"))
        return state_pending(call, "git is not installed, but an earlier state may install it");

    bool ok = checkout_resolve(&job, rev) &&
              (is_bare                        ? ensure_bare(&job)
               : checkout_exists(&job, false) ? checkout_set_url(&job) && update(&job, &keeps_edits)
                                              : create(&job));

    if (ok && keeps_edits && !job.changes->count)
        return state_good(call,
                          "%s is at the right commit, and keeps its uncommitted changes. To discard them, "
                          "set force_reset: True",
                          job.target);
    return checkout_result(&job, ok);
}

/* git.detached. */
#include <strings.h>

#include "common/value/change.h"
#include "modules/states/common/report.h"
#include "modules/states/git/checkout.h"

/* The remote is not contacted for a commit that is already here, nor at all without `fetch_remote`. */
static const char *find_locally(const struct checkout *job, const char *rev)
{
    struct call *call = job->call;
    const char *found = checkout_find_commit(job, rev);

    if (found && strncasecmp(found, rev, strlen(rev)) == 0)
        return found;
    if (call_bool(call, "fetch_remote"))
        return NULL;
    found = checkout_find_commit(job, arena_printf(call->arena, "refs/remotes/%s/%s", job->remote, rev));
    return found ? found : checkout_find_commit(job, arena_printf(call->arena, "refs/tags/%s", rev));
}

static bool obtain(struct checkout *job, const char *rev, bool exists)
{
    struct call *call = job->call;

    job->commit = exists ? find_locally(job, rev) : NULL;
    if (job->commit)
        return true;
    if (exists && !call_bool(call, "fetch_remote"))
        return error_set(call->err, "Revision '%s' does not exist", rev);
    if (!checkout_resolve(job, rev))
        return false;
    if (!job->commit)
        return error_set(call->err, "Revision '%s' does not exist", rev);
    if (!exists &&
        !checkout_clone(job, STRLIST(call->arena, "--origin", job->remote), call_bool(call, "force_clone")))
        return false;
    if (call_is_test(call))
        return true;
    if (exists && !checkout_find_commit(job, job->commit) &&
        !GIT(&job->git, "fetch", "--force", "--tags", job->remote))
        return false;
    return checkout_fetch_commit(job);
}

static bool detach(struct checkout *job, const char *rev)
{
    struct call *call = job->call;
    bool exists = checkout_exists(job, false);
    bool is_dirty = false;

    if (!tool_check_name(call, rev) || (exists && !checkout_set_url(job)) || !obtain(job, rev, exists))
        return false;
    if (exists && call_bool(call, "hard_reset") && !checkout_is_dirty(job, &is_dirty))
        return false;
    if (is_dirty && !call_is_test(call) &&
        !(checkout_back_up_edits(job) && GIT(&job->git, "reset", "--hard", "HEAD")))
        return false;
    if (is_dirty)
        map_set(job->changes, "forced update", value_bool(true));

    const char *head = exists ? checkout_find_commit(job, "HEAD") : NULL;

    if (!str_is(head, job->commit)) {
        if (head && call_bool(call, "force_checkout") && !checkout_back_up_edits(job))
            return false;
        if (!call_is_test(call) &&
            !GIT(&job->git, "checkout", call_bool(call, "force_checkout") ? "--force" : NULL, "--detach",
                 job->commit))
            return false;
        map_set(job->changes, "HEAD", change_old_new_text(call->arena, head, job->commit));
    }
    return (!exists && call_is_test(call)) || checkout_update_submodules(job);
}

struct value *git_detached(struct call *call)
{
    struct checkout job;

    if (!checkout_start(call, call_cstring(call, "remote"), &job))
        return NULL;
    if (call_is_test(call) && !tool_exists(call, "git"))
        return state_pending(call, "git is not installed, but an earlier state may install it");
    return checkout_result(&job, detach(&job, call_cstring(call, "rev")));
}

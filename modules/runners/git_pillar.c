/* The runner module git_pillar: the remotes of the external pillar `git`. */
#include "common/registry/module.h"
#include "fileserver/backends/git/fetch.h"
#include "fileserver/backends/git/pillar.h"

static bool is_chosen(const struct call *call, const struct git_remote *remote)
{
    const char *branch = call_cstring(call, "branch");
    const char *repo = call_cstring(call, "repo");

    return (!branch || strcmp(branch, remote->branch) == 0) && (!repo || git_remote_is_called(remote, repo));
}

static struct value *git_pillar_update(struct call *call)
{
    struct value *results = value_map(call->arena);
    struct git_remote *remote;

    if (!git_pillar_remotes(call->arena, call->host->config, &remote, call->err))
        return NULL;
    for (; remote; remote = remote->next) {
        if (!is_chosen(call, remote))
            continue;

        bool fetched = git_fetch(remote, call->err);
        const char *name = arena_printf(call->arena, "%s %s", remote->branch, remote->shown);

        map_set(results, name, fetched ? value_bool(true) : value_text(call->arena, call->err->text));
        call->retcode |= !fetched;
    }
    return results->count ? results : call_fail(call, "no git pillar remote matches");
}

static const struct function functions[] = {
    {"update", git_pillar_update,
     PARAMS(OPTIONAL("branch", PARAM_CSTRING, "None"), OPTIONAL("repo", PARAM_CSTRING, "None")),
     "Fetch the git pillar remotes now, or those with that branch, or that name or URL."},
    {0},
};

const struct module runner_git_pillar = {"git_pillar", functions};

#include "fileserver/backends/git/pillar.h"

#include <errno.h>

#include "fileserver/backends/git/checkout.h"
#include "fileserver/backends/git/fetch.h"
#include "fileserver/backends/git/refs.h"

struct pillar_checkout {
    const char *saltenv;
    struct root root;
};

static bool follows_environment(const struct git_remote *remote)
{
    return strcmp(remote->branch, "__env__") == 0;
}

static const char *wanted_environment(const struct git_pillar_source *source)
{
    return source->pillarenv ? source->pillarenv : source->saltenv ? source->saltenv : "base";
}

static const char *branch_of(const struct git_remote *remote, const struct git_pillar_source *source)
{
    const char *wanted = wanted_environment(source);

    if (!follows_environment(remote))
        return remote->branch;
    if (git_remote_flag(remote, "all_saltenvs"))
        return git_remote_text(remote, "all_saltenvs");
    return strcmp(wanted, "base") == 0 ? git_remote_text(remote, "base") : wanted;
}

static const char *environment_of(const struct git_remote *remote, const struct git_pillar_source *source)
{
    const char *given = git_remote_text(remote, "env");

    if (*given && !(follows_environment(remote) && git_remote_flag(remote, "all_saltenvs")))
        return strcmp(given, "__env__") == 0 ? wanted_environment(source) : given;
    if (follows_environment(remote))
        return wanted_environment(source);
    return strcmp(remote->branch, git_remote_text(remote, "base")) == 0 ? "base" : remote->branch;
}

/* Leaves the root without a directory if the remote has no part in this pillar. */
static bool check_out(struct arena *arena, struct git_remote *remote, const struct git_pillar_source *source,
                      enum blocking blocking, struct pillar_checkout *checkout, struct error *err)
{
    const char *branch = branch_of(remote, source);

    *checkout = (struct pillar_checkout){environment_of(remote, source),
                                         {NULL, git_remote_text(remote, "root"),
                                          git_remote_text(remote, "mountpoint"), LINKS_CONFINED,
                                          .is_checkout = true}};
    if (source->pillarenv && strcmp(source->pillarenv, checkout->saltenv) != 0)
        return true;
    if (!git_need_refs(remote, err) || !git_tree(remote, arena, branch, blocking, &checkout->root.dir, err))
        return false;
    if (!checkout->root.dir && !follows_environment(remote))
        return error_set(err, "the git remote %s has no branch or tag '%s'", remote->shown, branch);
    /* Other branches come and go, and their environments with them. */
    return (!checkout->root.dir && strcmp(wanted_environment(source), "base") != 0) ||
           git_check_not_gone(remote, branch, checkout->root.inside, checkout->root.dir, err);
}

static struct root **append_root(struct arena *arena, struct root **end, const struct root *root)
{
    *end = arena_alloc(arena, sizeof **end);
    **end = *root;
    return &(*end)->next;
}

static struct git_pillar_tree *tree_of(struct arena *arena, const struct pillar_checkout *own,
                                       const struct pillar_checkout *others, size_t count)
{
    struct git_pillar_tree *tree = arena_alloc(arena, sizeof *tree);
    struct root **end = append_root(arena, &tree->roots, &own->root);

    tree->saltenv = own->saltenv;
    for (const struct pillar_checkout *other = others; other < others + count; other++) {
        if (other != own && other->root.dir && strcmp(other->saltenv, own->saltenv) == 0)
            end = append_root(arena, end, &other->root);
    }
    return tree;
}

bool git_pillar_trees(struct arena *arena, const struct git_pillar_source *source,
                      struct git_pillar_tree **trees, struct error *err)
{
    struct git_remote *remote;
    size_t count = 0;

    *trees = NULL;
    if (!git_remotes_parse(arena, source->config, GIT_PILLAR, source->entries, &remote, err))
        return false;
    if (source->config->role == ROLE_MINION)
        git_fetch_each(remote);

    struct pillar_checkout *checkouts = arena_array(arena, source->entries->count, sizeof *checkouts);

    for (; remote; remote = remote->next) {
        if (!check_out(arena, remote, source, BLOCKING, &checkouts[count++], err))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        /* A mounted remote has no top file: its files only add to the others'. */
        if (!checkouts[i].root.dir || *checkouts[i].root.mountpoint)
            continue;
        *trees = tree_of(arena, &checkouts[i], checkouts, source->config->git_pillar_includes ? count : 0);
        trees = &(*trees)->next;
    }
    return true;
}

bool git_pillar_check_out(struct arena *arena, struct git_remote *remotes,
                          const struct git_pillar_source *source, enum blocking blocking)
{
    for (struct git_remote *remote = remotes; remote; remote = remote->next) {
        struct pillar_checkout unused;
        struct error err;

        if (!check_out(arena, remote, source, blocking, &unused, &err) && err.code == EWOULDBLOCK)
            return false;
    }
    return true;
}

bool git_pillar_remotes(struct arena *arena, const struct config *config, struct git_remote **remotes,
                        struct error *err)
{
    const struct value *externals = map_get(config->values, "ext_pillar");

    *remotes = NULL;
    for (size_t i = 0; value_is(externals, VALUE_LIST) && i < externals->count; i++) {
        const struct value *entries = map_get(externals->items[i], "git");

        if (entries && !git_remotes_parse(arena, config, GIT_PILLAR, entries, remotes, err))
            return false;
        while (*remotes)
            remotes = &(*remotes)->next;
    }
    return true;
}

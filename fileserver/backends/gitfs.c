/* The backend gitfs: the branches and tags of gitfs_remotes as environments. */
#include "common/pattern/filter.h"
#include "common/value/print.h"
#include "fileserver/backend.h"
#include "fileserver/backends/git/checkout.h"
#include "fileserver/backends/git/fetch.h"
#include "fileserver/backends/git/refs.h"

struct gitfs {
    struct git_remote *remotes; /* a chain, or NULL */
};

static void *gitfs_open(struct arena *arena, const struct config *config, struct error *err)
{
    struct gitfs *gitfs = arena_alloc(arena, sizeof *gitfs);

    return git_remotes_parse(arena, config, GIT_FILES, config->gitfs_remotes, &gitfs->remotes, err) ? gitfs
                                                                                                    : NULL;
}

static bool is_exposed(const struct git_remote *remote, const char *saltenv)
{
    return filter_allows(bytes_of(saltenv), map_get(remote->settings, "saltenv_whitelist"),
                         map_get(remote->settings, "saltenv_blacklist"));
}

static const char *setting_for(const struct git_remote *remote, const char *saltenv, const char *name)
{
    const char *own = map_cstring(map_get(remote->by_saltenv, saltenv), name);

    return own ? own : git_remote_text(remote, name);
}

/* A branch that stands for another environment is not also one under its own name. */
static bool is_renamed(const struct git_remote *remote, const char *ref)
{
    for (size_t i = 0; i < remote->by_saltenv->count; i++) {
        if (value_is_text(map_get(remote->by_saltenv->entries[i].value, "ref"), ref))
            return true;
    }
    return strcmp(ref, git_remote_text(remote, "base")) == 0;
}

/* The branch, tag or commit that an environment stands for, or "". */
static const char *ref_for(const struct git_remote *remote, const char *saltenv)
{
    const char *own = setting_for(remote, saltenv, "ref");

    if (git_remote_flag(remote, "all_saltenvs"))
        return git_remote_text(remote, "all_saltenvs");
    if (*own)
        return own;
    if (strcmp(saltenv, "base") == 0)
        return git_remote_text(remote, "base");
    return git_remote_flag(remote, "disable_saltenv_mapping") || is_renamed(remote, saltenv) ? "" : saltenv;
}

static bool is_named(const struct git_remote *remote, const char *saltenv)
{
    return strcmp(saltenv, "base") == 0 || map_get(remote->by_saltenv, saltenv) ||
           git_remote_flag(remote, "all_saltenvs");
}

/* A root for each remote that has the environment, or was never fetched and so may. */
static bool gitfs_roots(void *state, struct arena *arena, const char *saltenv, enum blocking blocking,
                        struct root **roots, struct error *err)
{
    const struct gitfs *gitfs = state;

    *roots = NULL;
    for (struct git_remote *remote = gitfs->remotes; remote; remote = remote->next) {
        const char *ref = ref_for(remote, saltenv);
        const char *dir = NULL;
        const char *fault = NULL;

        if (!is_exposed(remote, saltenv) || (!*ref && !git_remote_flag(remote, "fallback")))
            continue;

        bool is_fetched = git_need_refs(remote, err);

        if (is_fetched && !git_tree(remote, arena, ref, blocking, &dir, err))
            return false;
        /* Other branches come and go, and their environments with them. */
        if (!is_fetched || (is_named(remote, saltenv) &&
                            !git_check_not_gone(remote, ref, setting_for(remote, saltenv, "root"), dir, err)))
            fault = arena_copy(arena, bytes_of(err->text));
        if (!dir && !fault)
            continue;
        *roots = arena_alloc(arena, sizeof **roots);
        **roots = (struct root){dir,
                                setting_for(remote, saltenv, "root"),
                                setting_for(remote, saltenv, "mountpoint"),
                                LINKS_CONFINED,
                                .fault = fault,
                                .is_checkout = true};
        roots = &(*roots)->next;
    }
    return true;
}

static void consider(struct git_remote *remote, const struct value *refs, const char *saltenv)
{
    const char *ref = ref_for(remote, saltenv);

    if (*ref && (map_get(refs, ref) || git_may_be_commit(remote, ref)) && is_exposed(remote, saltenv))
        map_set(remote->refs.environments, saltenv, value_null());
}

/* Once for each fetch that changed something, so a whitelist keeps requests cheap among many branches. */
static void derive_environments(struct git_remote *remote)
{
    const struct value *commits = remote->refs.commits;
    struct value *refs = value_map(remote->refs.arena);

    remote->refs.environments = value_map(remote->refs.arena);
    for (size_t i = 0; i < commits->count; i++) {
        const char *name = git_short_name(remote, commits->entries[i].key->text.data);

        if (name)
            map_set(refs, name, value_null());
    }
    consider(remote, refs, "base");
    for (size_t i = 0; i < remote->by_saltenv->count; i++)
        consider(remote, refs, remote->by_saltenv->entries[i].key->text.data);
    for (size_t i = 0; i < refs->count; i++) {
        const char *name = refs->entries[i].key->text.data;

        if (!is_renamed(remote, name))
            consider(remote, refs, name);
    }
}

static struct value *gitfs_environments(void *state, struct arena *arena, struct error *err)
{
    const struct gitfs *gitfs = state;
    struct value *all = value_map(arena);

    for (struct git_remote *remote = gitfs->remotes; remote; remote = remote->next) {
        if (!git_need_refs(remote, err))
            return NULL;
        if (!remote->refs.environments)
            derive_environments(remote);
        map_update(all, remote->refs.environments);
    }
    return value_copy(arena, map_keys(arena, map_sorted(arena, all)));
}

static bool gitfs_has_remote(void *state, const char *name)
{
    const struct gitfs *gitfs = state;
    const struct git_remote *remote = gitfs->remotes;

    while (remote && !git_remote_is_called(remote, name))
        remote = remote->next;
    return remote != NULL;
}

static bool is_among(const struct git_remote *remote, const struct value *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (git_remote_is_called(remote, value_str(names->arena, names->items[i])))
            return true;
    }
    return false;
}

static void gitfs_update(void *state, const struct value *names, struct value *failures)
{
    const struct gitfs *gitfs = state;
    struct error err;

    for (struct git_remote *remote = gitfs->remotes; remote; remote = remote->next) {
        if ((!names || is_among(remote, names)) && !git_fetch(remote, &err))
            list_append_text(failures, err.text);
    }
}

static bool gitfs_clear_cache(void *state, bool *cleared, struct error *err)
{
    const struct gitfs *gitfs = state;

    for (const struct git_remote *remote = gitfs->remotes; remote; remote = remote->next) {
        if (!git_clear_cache(remote, err))
            return false;
        *cleared = true;
    }
    return true;
}

const struct fileserver_backend backend_gitfs = {
    .name = "gitfs",
    .alias = "git",
    .open = gitfs_open,
    .roots = gitfs_roots,
    .environments = gitfs_environments,
    .has_remote = gitfs_has_remote,
    .update = gitfs_update,
    .clear_cache = gitfs_clear_cache,
};

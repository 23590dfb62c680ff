/* The backend roots: the directories that file_roots lists. */
#include "common/value/print.h"
#include "fileserver/backend.h"
#include "fileserver/env_dirs.h"

struct roots_backend {
    const struct config *config;
    struct root like; /* the settings of every root */
};

static void *roots_open(struct arena *arena, const struct config *config, struct error *err)
{
    struct roots_backend *backend = arena_alloc(arena, sizeof *backend);

    backend->config = config;
    backend->like.links = config->fileserver_followsymlinks ? LINKS_TRUSTED : LINKS_CONFINED;
    backend->like.unlisted_links = config->fileserver_ignoresymlinks;
    backend->like.ignore = ignore_new(arena, config, err);
    return backend->like.ignore && env_dirs_check(config->file_roots, "file_roots", err) ? backend : NULL;
}

static bool roots_roots(void *state, struct arena *arena, const char *saltenv, enum blocking blocking UNUSED,
                        struct root **roots, struct error *err UNUSED)
{
    const struct roots_backend *backend = state;

    *roots = env_dirs_roots(arena, backend->config, backend->config->file_roots, saltenv, &backend->like);
    return true;
}

static struct value *roots_environments(void *state, struct arena *arena, struct error *err UNUSED)
{
    const struct roots_backend *backend = state;
    const struct value *dirs = backend->config->file_roots;
    struct value *names = value_list(arena);

    for (size_t i = 0; i < dirs->count; i++)
        list_append_text(names, value_str(arena, dirs->entries[i].key));
    list_sort(names);
    return names;
}

const struct fileserver_backend backend_roots = {
    .name = "roots",
    .open = roots_open,
    .roots = roots_roots,
    .environments = roots_environments,
};

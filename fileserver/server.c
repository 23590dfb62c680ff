#include "fileserver/server.h"

#include <errno.h>

#include "common/value/print.h"
#include "fileserver/backends/git/gitfs.h"
#include "fileserver/env_dirs.h"

struct backend {
    const char *name;
    const char *alias;
    bool (*start)(struct fileserver *server, struct arena *arena, struct error *err);
    bool (*roots)(struct fileserver *server, struct arena *arena, const char *saltenv, enum blocking blocking,
                  struct root **roots, struct error *err);
    struct value *(*environments)(struct fileserver *server, struct arena *arena, struct error *err);
};

enum {
    BACKEND_COUNT = 2,
    /* A few milliseconds' worth. */
    MOST_QUICK_ENTRIES = 5000,
};

struct fileserver {
    const struct config *config;
    const struct backend *backends[BACKEND_COUNT];
    size_t count;
    struct root like; /* the settings of every root in file_roots */
    struct git_remote *remotes;
};

static bool start_dirs(struct fileserver *server, struct arena *arena, struct error *err)
{
    const struct config *config = server->config;

    server->like.links = config->fileserver_followsymlinks ? LINKS_TRUSTED : LINKS_CONFINED;
    server->like.unlisted_links = config->fileserver_ignoresymlinks;
    server->like.ignore = ignore_new(arena, config, err);
    return server->like.ignore && env_dirs_check(config->file_roots, "file_roots", err);
}

static bool roots_of_dirs(struct fileserver *server, struct arena *arena, const char *saltenv,
                          UNUSED enum blocking blocking, struct root **roots, UNUSED struct error *err)
{
    *roots = env_dirs_roots(arena, server->config, server->config->file_roots, saltenv, &server->like);
    return true;
}

static struct value *environments_of_dirs(struct fileserver *server, struct arena *arena,
                                          UNUSED struct error *err)
{
    const struct value *dirs = server->config->file_roots;
    struct value *names = value_list(arena);

    for (size_t i = 0; i < dirs->count; i++)
        list_append_text(names, value_str(arena, dirs->entries[i].key));
    list_sort(names);
    return names;
}

static bool start_git(struct fileserver *server, struct arena *arena, struct error *err)
{
    return git_remotes_parse(arena, server->config, GIT_FILES, server->config->gitfs_remotes,
                             &server->remotes, err);
}

static bool roots_of_git(struct fileserver *server, struct arena *arena, const char *saltenv,
                         enum blocking blocking, struct root **roots, struct error *err)
{
    return gitfs_roots(server->remotes, arena, saltenv, blocking, roots, err);
}

static struct value *environments_of_git(struct fileserver *server, struct arena *arena, struct error *err)
{
    return gitfs_environments(server->remotes, arena, err);
}

static const struct backend backends[BACKEND_COUNT] = {
    {"roots", "roots", start_dirs, roots_of_dirs, environments_of_dirs},
    {"gitfs", "git", start_git, roots_of_git, environments_of_git},
};

static const struct backend *find_backend(const char *name, struct error *err)
{
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        if (strcmp(name, backends[i].name) == 0 || strcmp(name, backends[i].alias) == 0)
            return &backends[i];
    }
    error_format(err, "the file server backend '%s' is not supported; there are roots and gitfs", name);
    return NULL;
}

/* Adds the backends that `names` has, and takes out those that it has with a "-". */
static bool choose_backends(struct fileserver *server, struct arena *arena, const struct value *names,
                            struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_str(arena, names->items[i]);
        const struct backend *backend = find_backend(name + (*name == '-'), err);
        size_t kept = 0;

        if (!backend)
            return false;
        for (size_t old = 0; old < server->count; old++) {
            if (server->backends[old] != backend)
                server->backends[kept++] = server->backends[old];
        }
        if (*name != '-')
            server->backends[kept++] = backend;
        server->count = kept;
    }
    return true;
}

struct fileserver *fileserver_new(struct arena *arena, const struct config *config,
                                  const struct value *chosen, struct error *err)
{
    struct fileserver *server = arena_alloc(arena, sizeof *server);
    bool given = value_truthy(chosen);
    bool from_config = !given || bytes_starts_with(value_content(chosen->items[0]), BYTES("-"));

    server->config = config;
    if ((from_config && !choose_backends(server, arena, config->fileserver_backend, err)) ||
        (given && !choose_backends(server, arena, chosen, err)))
        return NULL;
    for (size_t i = 0; i < server->count; i++) {
        if (!server->backends[i]->start(server, arena, err))
            return NULL;
    }
    return server;
}

const struct config *fileserver_config(const struct fileserver *server)
{
    return server->config;
}

struct git_remote *fileserver_remotes(const struct fileserver *server)
{
    return server->remotes;
}

bool fileserver_open(struct fileserver *server, struct arena *arena, const char *saltenv, const char *name,
                     enum blocking blocking, struct served_file *file, struct error *err)
{
    for (size_t i = 0; i < server->count; i++) {
        struct root *roots;

        if (!server->backends[i]->roots(server, arena, saltenv, blocking, &roots, err))
            return false;
        if (root_open(roots, arena, name, file, err)) {
            file->backend = server->backends[i]->name;
            return true;
        }
        if (err->code != ENOENT)
            return false;
    }
    errno = ENOENT;
    return error_errno(err, "salt://%s in the environment '%s'", name, saltenv);
}

struct value *fileserver_list(struct fileserver *server, struct arena *arena, const char *saltenv,
                              enum listing kind, const char *prefix, enum blocking blocking,
                              struct error *err)
{
    struct root *roots = NULL;
    struct root **end = &roots;

    for (size_t i = 0; i < server->count; i++) {
        if (!server->backends[i]->roots(server, arena, saltenv, blocking, end, err))
            return NULL;
        while (*end)
            end = &(*end)->next;
    }
    /* Minions ask for base, and for each name in file_roots, whether or not a site has files there. */
    if (root_any_known(roots) || strcmp(saltenv, "base") == 0 ||
        env_dirs_name(arena, server->config->file_roots, saltenv))
        return root_list_at_most(roots, arena, kind, prefix,
                                 blocking == BLOCKING ? SIZE_MAX : MOST_QUICK_ENTRIES, err);
    error_format(err, FILESERVER_NO_ENVIRONMENT, saltenv);
    return NULL;
}

bool fileserver_check_out(struct fileserver *server, struct arena *arena, const char *saltenv,
                          struct error *err)
{
    struct root *roots;

    return gitfs_roots(server->remotes, arena, saltenv, BLOCKING, &roots, err);
}

struct value *fileserver_environments_by_backend(struct fileserver *server, struct arena *arena,
                                                 struct error *err)
{
    struct value *by_backend = value_map(arena);

    for (size_t i = 0; i < server->count; i++) {
        const struct value *names = server->backends[i]->environments(server, arena, err);

        if (!names)
            return NULL;
        map_set(by_backend, server->backends[i]->name, names);
    }
    return by_backend;
}

struct value *fileserver_environments(struct fileserver *server, struct arena *arena, struct error *err)
{
    const struct value *by_backend = fileserver_environments_by_backend(server, arena, err);
    struct value *all = value_map(arena);

    for (size_t i = 0; by_backend && i < by_backend->count; i++) {
        const struct value *names = by_backend->entries[i].value;

        for (size_t position = 0; position < names->count; position++)
            map_put(all, names->items[position], value_null());
    }
    return by_backend ? map_keys(arena, map_sorted(arena, all)) : NULL;
}

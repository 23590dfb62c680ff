#include "fileserver/server.h"

#include <errno.h>

#include "common/value/print.h"
#include "common/value/strlist.h"
#include "fileserver/backend.h"
#include "fileserver/env_dirs.h"

enum {
    /* A few milliseconds' worth. */
    MOST_QUICK_ENTRIES = 5000,
};

#define PROVIDER(name) extern const struct fileserver_backend backend_##name;
#include "fileserver/backends.inc"
#undef PROVIDER

static const struct fileserver_backend *const built_in[] = {
#define PROVIDER(name) &backend_##name,
#include "fileserver/backends.inc" /* NOLINT(readability-duplicate-include) */
#undef PROVIDER
    NULL,
};

struct open_backend {
    const struct fileserver_backend *kind;
    void *state;
};

struct fileserver {
    const struct config *config;
    struct open_backend backends[COUNT_OF(built_in)];
    size_t count;
};

static const struct fileserver_backend *find_backend(struct arena *arena, const char *name, struct error *err)
{
    struct value *names = value_list(arena);

    for (const struct fileserver_backend *const *kind = built_in; *kind; kind++) {
        if (str_is(name, (*kind)->name) || str_is(name, (*kind)->alias))
            return *kind;
        list_append_text(names, (*kind)->name);
    }
    error_format(err, "the file server backend '%s' is not supported; Brine has %s", name,
                 strlist_join(names, ", "));
    return NULL;
}

/* Adds the backends that `names` has, and takes out those that it has with a "-". */
static bool choose_backends(struct fileserver *server, struct arena *arena, const struct value *names,
                            struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_str(arena, names->items[i]);
        const struct fileserver_backend *kind = find_backend(arena, name + (*name == '-'), err);
        size_t kept = 0;

        if (!kind)
            return false;
        for (size_t old = 0; old < server->count; old++) {
            if (server->backends[old].kind != kind)
                server->backends[kept++] = server->backends[old];
        }
        if (*name != '-')
            server->backends[kept++].kind = kind;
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
        server->backends[i].state = server->backends[i].kind->open(arena, config, err);
        if (!server->backends[i].state)
            return NULL;
    }
    return server;
}

const struct config *fileserver_config(const struct fileserver *server)
{
    return server->config;
}

bool fileserver_uses(const struct fileserver *server, const char *backend)
{
    for (size_t i = 0; i < server->count; i++) {
        if (strcmp(server->backends[i].kind->name, backend) == 0)
            return true;
    }
    return false;
}

bool fileserver_open(struct fileserver *server, struct arena *arena, const char *saltenv, const char *name,
                     enum blocking blocking, struct served_file *file, struct error *err)
{
    for (size_t i = 0; i < server->count; i++) {
        struct root *roots;

        if (!server->backends[i].kind->roots(server->backends[i].state, arena, saltenv, blocking, &roots,
                                             err))
            return false;
        if (root_open(roots, arena, name, file, err)) {
            file->backend = server->backends[i].kind->name;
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
        if (!server->backends[i].kind->roots(server->backends[i].state, arena, saltenv, blocking, end, err))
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

    for (size_t i = 0; i < server->count; i++) {
        if (!server->backends[i].kind->roots(server->backends[i].state, arena, saltenv, BLOCKING, &roots,
                                             err))
            return false;
    }
    return true;
}

struct value *fileserver_environments_by_backend(struct fileserver *server, struct arena *arena,
                                                 struct error *err)
{
    struct value *by_backend = value_map(arena);

    for (size_t i = 0; i < server->count; i++) {
        const struct value *names =
            server->backends[i].kind->environments(server->backends[i].state, arena, err);

        if (!names)
            return NULL;
        map_set(by_backend, server->backends[i].kind->name, names);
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

bool fileserver_has_remote(const struct fileserver *server, const char *name)
{
    for (size_t i = 0; i < server->count; i++) {
        const struct open_backend *backend = &server->backends[i];

        if (backend->kind->has_remote && backend->kind->has_remote(backend->state, name))
            return true;
    }
    return false;
}

struct value *fileserver_update(struct fileserver *server, struct arena *arena, const struct value *names)
{
    struct value *failures = value_list(arena);

    for (size_t i = 0; i < server->count; i++) {
        if (server->backends[i].kind->update)
            server->backends[i].kind->update(server->backends[i].state, names, failures);
    }
    return failures;
}

struct value *fileserver_clear_cache(struct fileserver *server, struct arena *arena, struct error *err)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < server->count; i++) {
        const struct open_backend *backend = &server->backends[i];
        bool cleared = false;

        if (backend->kind->clear_cache && !backend->kind->clear_cache(backend->state, &cleared, err))
            return NULL;
        if (cleared)
            list_append_text(names, backend->kind->name);
    }
    return names;
}

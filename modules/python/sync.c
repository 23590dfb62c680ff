#include "modules/python/sync.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "fileserver/client.h"
#include "modules/grains/grains.h"
#include "modules/python/catalog.h"
#include "modules/python/module_dirs.h"

/* Salt's other kinds. Scripts look for them in the result of sync_all. */
static const char *const UNUSED_KINDS[] = {"clouds",       "executors", "log_handlers", "matchers", "output",
                                           "proxymodules", "sdb",       "serializers",  "thorium"};

struct sync {
    struct host *host;
    struct arena *arena;
    const struct sync_request *request;
    struct value *offered; /* {"_modules/name.py": saltenv} */
    struct error *err;
};

/* The sync of one kind of module. */
struct sync_target {
    const char *kind;
    const char *dir;
    struct value *wanted;  /* the paths that the directory is to hold, as a map's keys */
    struct value *fetched; /* names */
    bool changed;
};

static bool is_code(struct bytes name)
{
    return bytes_ends_with(name, BYTES(".py")) || bytes_ends_with(name, BYTES(".so"));
}

/* A link in place of a kind's directory is listed as a file if it leads nowhere. Describing it then fails. */
static bool check_not_dangling(const struct sync *sync, struct salt_url url)
{
    struct file_facts facts;

    for (size_t kind = 0; kind < CUSTOM_KIND_COUNT; kind++) {
        if (strcmp(url.name + 1, module_kinds[kind].name) == 0)
            return fileclient_describe(sync->host, sync->arena, url, &facts, sync->err);
    }
    return true;
}

static bool list_offer(struct sync *sync, const struct value *saltenv, const char *kind)
{
    struct salt_url url = {kind ? arena_printf(sync->arena, "_%s/", kind) : "_",
                           value_str(sync->arena, saltenv)};
    const struct value *names = fileclient_list(sync->host, sync->arena, url, LISTING_FILES, sync->err);

    for (size_t i = 0; names && i < names->count; i++) {
        url.name = value_content(names->items[i]).data;
        if (is_code(value_content(names->items[i])))
            map_put(sync->offered, names->items[i], saltenv);
        else if (*url.name && !check_not_dangling(sync, url))
            return false;
    }
    return names != NULL;
}

/* The names that the list gives for that kind, or NULL. */
static const struct value *names_for(struct arena *arena, const struct value *given,
                                     const struct value *option, const char *kind)
{
    const struct value *names = given ? given : option;

    if (value_is(names, VALUE_MAP))
        names = map_get(names, kind);
    if (value_is_string(names))
        return list_split(arena, names->text, BYTES(","));
    return value_is(names, VALUE_LIST) ? names : NULL;
}

static bool is_allowed(const struct sync *sync, const char *kind, const char *module)
{
    const struct config *config = sync->host->config;
    const struct value *name = value_text(sync->arena, module);
    const struct value *only =
        names_for(sync->arena, sync->request->whitelist, config->extmod_whitelist, kind);
    const struct value *never =
        names_for(sync->arena, sync->request->blacklist, config->extmod_blacklist, kind);

    return (!only || list_contains(only, name)) && !(never && list_contains(never, name));
}

/* "tools/net.py" is tools.net. */
static const char *module_name(struct arena *arena, const char *relative)
{
    char *name = arena_copy(arena, (struct bytes){relative, strlen(relative) - strlen(".py")});

    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '.';
    return name;
}

static bool fetch(const struct sync *sync, struct sync_target *delivery, struct salt_url url)
{
    const char *relative = strchr(url.name, '/') + 1;
    const char *module = module_name(sync->arena, relative);
    const char *path = path_join(sync->arena, delivery->dir, relative);
    struct stat before;
    struct stat after;

    if (!is_allowed(sync, delivery->kind, module))
        return true;

    bool existed = stat(path, &before) == 0;

    /* The first of these refuses a name that would lead out of the directory. */
    if (!fileclient_cache_path(sync->host, sync->arena, url, sync->err) ||
        !dir_make(path_parent(sync->arena, path), 0700, sync->err) ||
        !fileclient_copy(sync->host, url, path, 0, sync->err))
        return false;
    map_set(delivery->wanted, path, value_null());
    if (!existed || stat(path, &after) == -1 || !file_same(&before, &after)) {
        list_append(delivery->fetched, value_printf(sync->arena, "%s.%s", delivery->kind, module));
        delivery->changed = true;
    }
    return true;
}

static bool delete_unwanted(const struct sync *sync, struct sync_target *delivery)
{
    FTS *walk = fts_open((char *const[]){(char *)delivery->dir, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    bool ok = walk || error_errno(sync->err, "cannot list %s", delivery->dir);

    for (const FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F || !is_code(bytes_of(entry->fts_name)) ||
            map_get(delivery->wanted, entry->fts_path))
            continue;
        ok = unlink(entry->fts_path) == 0 || errno == ENOENT ||
             error_errno(sync->err, "cannot delete %s", entry->fts_path);
        delivery->changed = true;
    }
    if (walk)
        fts_close(walk);
    return ok;
}

static bool is_of_kind(struct arena *arena, const struct value *name, const char *kind)
{
    return bytes_starts_with(name->text, bytes_of(arena_printf(arena, "_%s/", kind)));
}

static bool deliver(const struct sync *sync, struct sync_target *delivery)
{
    for (size_t i = 0; i < sync->offered->count; i++) {
        struct entry offer = sync->offered->entries[i];
        struct salt_url url = {offer.key->text.data, value_str(sync->arena, offer.value)};

        if (is_of_kind(sync->arena, offer.key, delivery->kind) && !fetch(sync, delivery, url))
            return false;
    }
    return !sync->host->config->clean_dynamic_modules || sync->request->deletes_nothing ||
           delete_unwanted(sync, delivery);
}

static bool reload_grains(const struct sync *sync)
{
    struct host *host = sync->host;

    if (host->config->role != ROLE_MINION || host->compiling_pillar)
        return true;

    struct value *grains = grains_load(host->arena, host->config, sync->err);

    if (grains)
        host->grains = grains;
    return grains != NULL;
}

static struct value *sync_kind(const struct sync *sync, enum custom_kind kind)
{
    struct arena *arena = sync->arena;
    const char *name = module_kinds[kind].name;
    struct sync_target delivery = {name, path_join(arena, sync->host->config->extension_modules, name),
                                   value_map(arena), value_list(arena)};
    bool ok = deliver(sync, &delivery);

    if (ok && kind == CUSTOM_GRAINS) /* for sync_lacks_grains; without it they are only asked for again */
        dir_make(delivery.dir, 0700, sync->err);
    if (delivery.changed)
        catalog_forget();
    if (ok && delivery.changed && kind == CUSTOM_GRAINS)
        ok = reload_grains(sync);
    return ok ? delivery.fetched : NULL;
}

static void note_unused_kinds(const struct sync *sync, struct value *result)
{
    for (size_t kind = 0; kind < COUNT_OF(UNUSED_KINDS); kind++) {
        map_set(result, UNUSED_KINDS[kind], value_list(sync->arena));
        for (size_t i = 0; i < sync->offered->count; i++) {
            const struct value *name = sync->offered->entries[i].key;

            if (is_of_kind(sync->arena, name, UNUSED_KINDS[kind]))
                log_warning("salt://%s is left out: Brine loads no custom %s", name->text.data,
                            UNUSED_KINDS[kind]);
        }
    }
}

/* A minion has no runners, and compiles its own pillar only without a master. */
static bool is_wanted(const struct sync *sync, enum custom_kind kind)
{
    const struct config *config = sync->host->config;

    if (sync->request->kind)
        return strcmp(sync->request->kind, module_kinds[kind].name) == 0;
    if (config->role == ROLE_MASTER)
        return kind != CUSTOM_BEACONS;
    return kind != CUSTOM_RUNNERS && (kind != CUSTOM_PILLAR || strcmp(config->file_client, "local") == 0);
}

bool sync_lacks_grains(const struct config *config)
{
    char *dir = config->extension_modules
                    ? xasprintf("%s/%s", config->extension_modules, module_kinds[CUSTOM_GRAINS].name)
                    : NULL;
    bool lacks = dir && file_is_missing(dir);

    free(dir);
    return lacks;
}

struct value *sync_default_environments(struct arena *arena, const struct config *config)
{
    return list_split(arena, bytes_of(config->saltenv ? config->saltenv : "base"), BYTES(","));
}

struct value *sync_modules(struct host *host, struct arena *arena, const struct sync_request *request,
                           struct error *err)
{
    struct sync sync = {host, arena, request, value_map(arena), err};
    struct value *result = value_map(arena);
    bool ok = host->config->extension_modules || error_set(err, "extension_modules names no directory");
    const struct value *base = value_text(arena, "base");

    if (ok && request->adds_base_grains && is_wanted(&sync, CUSTOM_GRAINS) &&
        !list_contains(request->saltenvs, base))
        ok = list_offer(&sync, base, module_kinds[CUSTOM_GRAINS].name);
    for (size_t i = 0; ok && i < request->saltenvs->count; i++)
        ok = list_offer(&sync, request->saltenvs->items[i], request->kind);
    /* In reverse order, so that the grains come after the utils that they may import. */
    for (size_t kind = CUSTOM_KIND_COUNT; ok && kind-- > 0;) {
        if (!is_wanted(&sync, kind))
            continue;

        const struct value *fetched = sync_kind(&sync, kind);

        ok = fetched != NULL;
        if (ok)
            map_set(result, module_kinds[kind].name, fetched);
    }
    if (ok && !request->kind)
        note_unused_kinds(&sync, result);
    return ok ? map_sorted(arena, result) : NULL;
}

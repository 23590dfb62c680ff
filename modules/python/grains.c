#include "modules/python/grains.h"

#include <unistd.h>

#include "common/base/log.h"
#include "common/registry/module.h"
#include "fileserver/seen_roots.h"
#include "modules/modules.h"
#include "modules/python/catalog.h"
#include "modules/python/interpreter.h"
#include "modules/python/module_dirs.h"
#include "store/last_good.h"

#define LAST_GOOD "grains"
/* The files that those came from, with any that gave nothing. */
#define LAST_CALLED "grains_files"

static struct value *keywords_for(const struct function *function, const struct host *host)
{
    struct value *keywords = value_map(host->arena);

    for (const struct param *param = function ? function->params : NO_PARAMS; param->name; param++) {
        if (strcmp(param->name, "grains") == 0)
            map_set(keywords, param->name, host->grains);
        if (strcmp(param->name, "proxy") == 0)
            map_set(keywords, param->name, value_null());
    }
    return keywords;
}

/* A file that declines, by its __virtual__, has not failed. */
static bool fails_to_load(struct host *host, struct bytes file)
{
    const char *absence = python_modules.find(host, CUSTOM_GRAINS, file, BUILT_IN_NOTHING).absence;

    return absence && !strstr(absence, "__virtual__ returned False");
}

static struct bytes module_of(const struct value *function)
{
    struct bytes module;
    struct bytes rest;

    bytes_cut(value_content(function), BYTES("."), &module, &rest);
    return module;
}

/* For a function that is no longer offered. `file` is NULL if its module had a virtual name. */
static bool is_lost(struct host *host, const struct value *files, const struct value *file)
{
    for (size_t i = 0; i < files->count; i++) {
        if ((!file || value_equal(file, files->entries[i].key)) &&
            fails_to_load(host, files->entries[i].key->text))
            return true;
    }
    return false;
}

/* Whether a file that is not found may yet exist. The directory of synced files is only a cache. */
static bool lacks_a_directory(struct arena *arena, const struct config *config)
{
    const struct value *dirs = module_dirs_of_kind(arena, config, CUSTOM_GRAINS);
    struct error err;
    bool lacks = false;

    for (size_t i = 0; i + (config->extension_modules != NULL) < dirs->count; i++) {
        const char *dir = dirs->items[i]->text.data;
        enum root_status found = seen_roots_status(config, dir, &err);

        if (found == ROOT_GONE || (found == ROOT_THERE && access(dir, R_OK | X_OK) == -1 &&
                                   !error_errno(&err, "cannot read %s", dir))) {
            log_error("Custom grains: %s", err.text);
            lacks = true;
        }
    }
    return lacks;
}

/* {grains, file?}: what the function returns, or if it fails its last good value; NULL for nothing. */
static const struct value *call_one(struct host *host, const struct value *name, const struct value *files,
                                    const struct value *before)
{
    struct registry registry = registry_custom(host, CUSTOM_GRAINS);
    struct value *entry = value_map(host->arena);
    struct error err;
    const struct value *grains =
        registry_call(&registry, host, host->arena, name->text.data, NULL,
                      keywords_for(registry_find(&registry, host, name->text.data), host), &err);

    if (value_truthy(grains) && grains->type != VALUE_MAP) {
        error_format(&err, "%s, which gave a %s, not a dictionary", name->text.data, value_type_name(grains));
        grains = NULL;
    }
    if (!grains) {
        log_error("%s the custom grains of %s", before ? "Keeping the last good value of" : "Left out",
                  err.text);
        return before;
    }
    map_set(entry, "grains", grains);
    if (map_get_bytes(files, module_of(name)))
        map_set(entry, "file", value_string(host->arena, module_of(name)));
    return grains->type == VALUE_MAP ? entry : NULL;
}

/* {function: its entry}. A later function wins, so while one is lost they keep their former order. */
static struct value *call_all(struct host *host, const struct value *before)
{
    struct registry registry = registry_custom(host, CUSTOM_GRAINS);
    const struct value *files = module_dirs_files(host->arena, host->config, CUSTOM_GRAINS, ".py");
    struct value *names = registry_names(&registry, host, host->arena);
    struct value *now = value_map(host->arena);
    struct value *ordered = value_map(host->arena);

    /* A file that crashes or hangs Python while it loads leaves no list at all. */
    for (size_t i = 0, listed = names->count; !listed && i < before->count; i++) {
        if (registry_find(&registry, host, value_content(before->entries[i].key).data))
            list_append(names, before->entries[i].key);
    }
    for (size_t i = 0; i < names->count; i++) {
        const struct value *entry = call_one(host, names->items[i], files, map_find(before, names->items[i]));

        if (entry)
            map_put(now, names->items[i], entry);
    }

    size_t offered = now->count;
    bool keeps_all = lacks_a_directory(host->arena, host->config);

    for (size_t i = 0; i < before->count; i++) {
        struct entry old = before->entries[i];

        if (!list_contains(names, old.key) &&
            (keeps_all || is_lost(host, files, map_get(old.value, "file")))) {
            log_error("Keeping the last good value of the custom grains of %s", value_content(old.key).data);
            map_put(now, old.key, old.value);
        }
        if (map_find(now, old.key))
            map_put(ordered, old.key, old.value);
    }
    map_update(ordered, now);
    return now->count > offered ? ordered : now;
}

static struct value *maps_of(struct arena *arena, const struct value *entries)
{
    struct value *maps = value_list(arena);

    for (size_t i = 0; i < entries->count; i++) {
        if (value_is(map_get(entries->entries[i].value, "grains"), VALUE_MAP))
            list_append(maps, map_get(entries->entries[i].value, "grains"));
    }
    return maps;
}

struct value *python_last_good_grains(struct arena *arena, const struct config *config, struct error *err)
{
    const struct value *entries = last_good_read(arena, config, LAST_GOOD);
    const struct value *files = map_keys(arena, module_dirs_files(arena, config, CUSTOM_GRAINS, ".py"));
    const struct value *called = map_get(last_good_read(arena, config, LAST_CALLED), "files");

    for (size_t i = 0; i < files->count; i++) {
        if (!value_is(called, VALUE_LIST) || !list_contains(called, files->items[i])) {
            error_format(err, "the custom grains of %s have never been gathered", files->items[i]->text.data);
            return NULL;
        }
    }
    return maps_of(arena, entries);
}

struct value *python_grains(struct arena *arena, const struct config *config, struct value *detected)
{
    const struct value *entries = last_good_read(arena, config, LAST_GOOD);

    if (entries->count || catalog_has_files(config, CUSTOM_GRAINS)) {
        bool python_ran = python_runs();
        struct value *called = value_map(arena);
        struct host host = host_init((struct host_spec){
            .arena = arena, .config = config, .functions = &exec_registry, .grains = detected});

        map_set(called, "files", map_keys(arena, module_dirs_files(arena, config, CUSTOM_GRAINS, ".py")));
        catalog_forget(); /* a job may have synced since it last looked */
        entries = call_all(&host, entries);
        if (!python_ran)
            python_stop();
        last_good_keep(config, LAST_GOOD, entries);
        last_good_keep(config, LAST_CALLED, called);
    }
    return maps_of(arena, entries);
}

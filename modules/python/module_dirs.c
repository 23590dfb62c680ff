#include "modules/python/module_dirs.h"

#include <dirent.h>

#include "common/base/file.h"
#include "common/value/print.h"

const struct module_kind module_kinds[CUSTOM_KIND_COUNT] = {
    [CUSTOM_BEACONS] = {"beacons", "beacons_dirs"},
    [CUSTOM_ENGINES] = {"engines", "engines_dirs"},
    [CUSTOM_GRAINS] = {"grains", "grains_dirs", 10}, /* the start event waits for them */
    [CUSTOM_MODULES] = {"modules", "module_dirs"},
    [CUSTOM_PILLAR] = {"pillar", "pillar_dirs"},
    [CUSTOM_RENDERERS] = {"renderers", "render_dirs"},
    [CUSTOM_RETURNERS] = {"returners", "returner_dirs"},
    [CUSTOM_RUNNERS] = {"runners", "runner_dirs"},
    [CUSTOM_STATES] = {"states", "states_dirs"},
    [CUSTOM_RESOURCES] = {"resources", "resources_dirs"},
    [CUSTOM_TOPS] = {"tops", "top_dirs"},
    [CUSTOM_UTILS] = {"utils", "utils_dirs"},
};

struct value *module_dirs_of_kind(struct arena *arena, const struct config *config, enum custom_kind kind)
{
    const struct module_kind *row = &module_kinds[kind];
    const struct value *listed = map_get(config->values, row->option);
    struct value *dirs = value_list(arena);

    for (size_t i = 0; i < config->module_dirs->count; i++) {
        const char *parent = value_str(arena, config->module_dirs->items[i]);

        list_append(dirs, value_printf(arena, "%s/%s", parent, row->name));
        list_append(dirs, value_printf(arena, "%s/_%s", parent, row->name));
    }
    if (value_is_string(listed))
        list_append(dirs, listed);
    for (size_t i = 0; value_is(listed, VALUE_LIST) && i < listed->count; i++)
        list_append_text(dirs, value_str(arena, listed->items[i]));
    if (config->extension_modules)
        list_append_text(dirs, path_join(arena, config->extension_modules, row->name));
    return dirs;
}

static void add_files(struct value *files, const char *dir, struct bytes suffix)
{
    struct arena *arena = files->arena;
    DIR *listing = opendir(dir);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct bytes name = bytes_of(entry->d_name);
        const char *path = path_join(arena, dir, entry->d_name);

        if (strchr("._", entry->d_name[0]))
            continue;
        if (bytes_ends_with(name, suffix))
            name.len -= suffix.len;
        else if (!bytes_is(suffix, ".py") || !file_exists(path_join(arena, path, "__init__.py")))
            continue;
        if (!map_get_bytes(files, name))
            map_put(files, value_string(arena, name), value_text(arena, path));
    }
    if (listing)
        closedir(listing);
}

struct value *module_dirs_files(struct arena *arena, const struct config *config, enum custom_kind kind,
                                const char *suffix)
{
    const struct value *dirs = module_dirs_of_kind(arena, config, kind);
    struct value *files = value_map(arena);

    for (size_t i = 0; i < dirs->count; i++)
        add_files(files, dirs->items[i]->text.data, bytes_of(suffix));
    return files;
}

#include "common/config/drop_in.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/format/yaml.h"

const char *drop_in_path(struct arena *arena, const struct config *config, const char *file_name)
{
    const struct value *patterns = config->default_include;
    const char *pattern = patterns->count ? value_cstring(patterns->items[0]) : NULL;
    const char *dir = pattern ? path_parent(arena, pattern) : "minion.d";

    return path_join(arena, *dir == '/' ? dir : path_join(arena, config->conf_dir, dir), file_name);
}

const struct value *drop_in_read(struct arena *arena, const struct config *config, const char *file_name,
                                 const char *option, struct error *err)
{
    const char *path = drop_in_path(arena, config, file_name);
    const struct value *settings = config->values;
    struct bytes text;

    if (file_read(arena, path, &text, err))
        settings = yaml_load(arena, text, path, err);
    else if (err->code != ENOENT)
        return NULL;
    if (!settings)
        return NULL;
    return map_get(settings, option) ? map_get(settings, option) : value_null();
}

bool drop_in_write(const struct config *config, const char *file_name, const char *option,
                   const struct value *setting, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = drop_in_path(arena, config, file_name);
    struct value *settings = value_map(arena);
    struct buffer text = {0};

    map_set(settings, option, setting);

    bool ok = yaml_write(&text, settings, &(struct yaml_style){YAML_LAYOUT_BLOCK}, err) &&
              dir_make(path_parent(arena, path), 0755, err) &&
              file_replace(path, buffer_bytes(&text), 0600, err);

    buffer_free(&text);
    arena_free(arena);
    return ok;
}

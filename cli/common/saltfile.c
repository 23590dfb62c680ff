#include "cli/common/saltfile.h"

#include <stdlib.h>

#include "common/base/file.h"
#include "common/format/yaml.h"

static const char *find(struct arena *arena, const char *named)
{
    const char *home = getenv("HOME");
    const char *in_home = home ? path_join(arena, home, ".salt/Saltfile") : NULL;

    if (named || getenv("SALT_SALTFILE"))
        return named ? named : getenv("SALT_SALTFILE");
    if (file_exists("Saltfile"))
        return "Saltfile";
    return in_home && file_exists(in_home) ? in_home : NULL;
}

const struct value *saltfile_read(struct arena *arena, const char *named, const struct program *program,
                                  struct error *err)
{
    const char *path = find(arena, named);
    struct bytes text;

    if (!path)
        return value_map(arena);

    const struct value *all = file_read(arena, path, &text, err) ? yaml_load(arena, text, path, err) : NULL;
    if (!all)
        return NULL;

    const struct value *section = map_get(all, program->name);

    if (!section && program->salt_name)
        section = map_get(all, program->salt_name);
    return value_is(section, VALUE_MAP) ? section : value_map(arena);
}

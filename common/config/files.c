#include "common/config/files.h"

#include <errno.h>
#include <glob.h>

#include "common/base/file.h"
#include "common/config/option.h"
#include "common/format/yaml.h"
#include "common/value/merge.h"
#include "common/value/print.h"

enum {
    DEEPEST_INCLUDE = 16,
};

struct config_reader {
    struct arena *arena;
    struct config_files *files;
    struct error *err;
    int depth;
};

static struct value *read_one(struct config_reader *reading, const char *path)
{
    struct value *lines = value_map(reading->arena);
    struct bytes text;

    if (!file_read(reading->arena, path, &text, reading->err))
        return NULL;

    struct value *settings = yaml_load_with_lines(reading->arena, text, path, lines, reading->err);
    if (!settings)
        return NULL;
    if (!value_truthy(settings))
        return value_map(reading->arena);
    if (settings->type != VALUE_MAP) {
        error_set(reading->err,
                  "%s, line 1: expected lines of the form 'option: value', but the file holds a %s", path,
                  value_type_name(settings));
        return NULL;
    }
    for (size_t i = 0; i < lines->count; i++)
        map_put(reading->files->places, lines->entries[i].key,
                value_printf(reading->arena, "%s, line %d", path, (int)lines->entries[i].value->integer));
    return settings;
}

static bool overlay_includes(struct config_reader *reading, struct value *settings,
                             const struct value *patterns, const char *from, bool expected);

static bool merge_file(struct config_reader *reading, struct value *merged, const char *path)
{
    struct value *settings = read_one(reading, path);

    if (!settings || !overlay_includes(reading, settings, map_get(settings, "include"), path, true))
        return false;
    map_merge(merged, settings, true);
    return true;
}

/* A directory that cannot be read may hold settings that matter; only a missing one is passed over. */
static int stop_unless_missing(const char *path UNUSED, int code)
{
    return code != ENOENT && code != ENOTDIR;
}

static bool merge_matches(struct config_reader *reading, struct value *merged, const struct value *pattern,
                          const char *from, bool expected)
{
    const char *path = value_cstring(pattern);
    glob_t found = {0};

    if (!path)
        return error_set(reading->err, "%s: cannot include %s, which is not a path", from,
                         value_repr(reading->arena, pattern));
    if (*path != '/' && *path != '~')
        path = path_join(reading->arena, path_parent(reading->arena, from), path);

    int status = glob(path, GLOB_TILDE, stop_unless_missing, &found);
    bool ok = status == 0 || status == GLOB_NOMATCH || error_errno(reading->err, "cannot read %s", path);

    if (status == GLOB_NOMATCH && expected)
        list_append(reading->files->remarks,
                    value_printf(reading->arena, "%s: the include %s matches no file", from, path));
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = merge_file(reading, merged, found.gl_pathv[i]) ||
             config_note_problem(reading->files->problems, reading->err);
    globfree(&found);
    return ok;
}

/* As in Salt, included files merge with each other, and the result replaces the includer's settings whole. */
static bool overlay_includes(struct config_reader *reading, struct value *settings,
                             const struct value *patterns, const char *from, bool expected)
{
    if (!value_truthy(patterns))
        return true;
    if (reading->depth == DEEPEST_INCLUDE)
        return error_set(reading->err, "%s: includes go more than %d deep; does a file include itself?", from,
                         DEEPEST_INCLUDE);

    struct value *merged = value_map(reading->arena);
    bool is_list = patterns->type == VALUE_LIST;
    bool ok = true;

    reading->depth++;
    for (size_t i = 0; ok && i < (is_list ? patterns->count : 1); i++)
        ok = merge_matches(reading, merged, is_list ? patterns->items[i] : patterns, from, expected) ||
             config_note_problem(reading->files->problems, reading->err);
    reading->depth--;
    map_update(settings, merged);
    return ok;
}

bool config_files_read(struct arena *arena, enum role role, const char *main_file, struct config_files *files,
                       struct error *err)
{
    struct config_reader reading = {arena, files, err};

    files->places = value_map(arena);
    files->remarks = value_list(arena);
    files->settings = read_one(&reading, main_file);
    if (!files->settings && err->code != ENOENT && !config_note_problem(files->problems, err))
        return false;
    if (!files->settings)
        files->settings = value_map(arena);

    const struct value *drop_ins = map_get(files->settings, "default_include");
    const struct value *includes = map_get(files->settings, "include");

    if (!drop_ins)
        drop_ins = option_default(arena, option_find(role, "default_include"), role);
    return overlay_includes(&reading, files->settings, drop_ins, main_file, false) &&
           overlay_includes(&reading, files->settings, includes, main_file, true);
}

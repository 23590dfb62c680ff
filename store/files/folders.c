#include "store/files/folders.h"

#include <glob.h>

#include "common/pattern/glob.h"
#include "common/value/print.h"

#define ANY_ENVIRONMENT "__env__"

bool saltenv_valid(struct arena *arena, const char *saltenv)
{
    const char *clean = beneath_name(arena, bytes_of(saltenv));

    return clean && *clean && strcmp(clean, saltenv) == 0;
}

/* A lone folder stands for a list of one. */
static size_t folder_count(const struct value *setting)
{
    return value_is(setting, VALUE_LIST) ? setting->count : !value_is_none(setting);
}

static const char *folder_at(const struct value *setting, size_t position)
{
    return value_cstring(setting->type == VALUE_LIST ? setting->items[position] : setting);
}

bool folders_check(const struct value *folders, const char *option, struct error *err)
{
    for (size_t i = 0; i < folders->count; i++) {
        const struct value *setting = folders->entries[i].value;

        for (size_t position = 0; position < folder_count(setting); position++) {
            const char *folder = folder_at(setting, position);

            if (!folder || !*folder)
                return error_set(err, "%s must give each environment a list of folders", option);
        }
    }
    return true;
}

/* YAML makes a number of an environment such as 2024. */
static const struct value *setting_of(struct arena *arena, const struct value *folders, const char *saltenv)
{
    const struct value *setting = map_get(folders, saltenv);

    for (size_t i = 0; !setting && i < folders->count; i++) {
        const struct entry *entry = &folders->entries[i];

        if (entry->key->type != VALUE_TEXT && strcmp(value_str(arena, entry->key), saltenv) == 0)
            setting = entry->value;
    }
    return setting;
}

static void add_expanded(struct value *paths, const char *pattern)
{
    glob_t matches;

    if (!pattern || !*pattern)
        return;
    if (!glob_has_wildcards(bytes_of(pattern))) {
        list_append_text(paths, pattern);
        return;
    }
    if (glob(pattern, GLOB_NOESCAPE, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++)
            list_append_text(paths, matches.gl_pathv[i]);
    }
    globfree(&matches);
}

static const char *with_environment(struct arena *arena, struct bytes path, const char *saltenv)
{
    struct buffer out = {0};
    struct bytes before;

    while (bytes_cut(path, BYTES(ANY_ENVIRONMENT), &before, &path))
        buffer_printf(&out, "%.*s%s", BYTES_ARGS(before), saltenv);
    buffer_add(&out, before);
    return buffer_finish(&out, arena).data;
}

struct root *folders_roots(struct arena *arena, const struct value *folders, const char *saltenv,
                           const struct root *like)
{
    const struct value *own = setting_of(arena, folders, saltenv);
    const struct value *setting =
        own || !saltenv_valid(arena, saltenv) ? own : map_get(folders, ANY_ENVIRONMENT);
    struct value *paths = value_list(arena);
    struct root *roots = NULL;

    /* Globs first, so that an environment's name is never taken as one. */
    for (size_t i = 0; i < folder_count(setting); i++)
        add_expanded(paths, folder_at(setting, i));
    for (size_t i = paths->count; i-- > 0;) {
        struct root *root = arena_alloc(arena, sizeof *root);
        struct bytes path = paths->items[i]->text;

        *root = *like;
        root->folder = own ? path.data : with_environment(arena, path, saltenv);
        root->next = roots;
        roots = root;
    }
    return roots;
}

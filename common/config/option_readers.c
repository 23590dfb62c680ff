#include "common/config/option_readers.h"

#include <fts.h>

#include "common/base/file.h"
#include "common/base/utf8.h"
#include "common/config/option.h"
#include "common/pattern/regex.h"

enum {
    LARGEST_FILE = 1 << 20,
};

static void read_file(struct value *readers, struct regex *regex, const char *path)
{
    struct arena *scratch = arena_new();
    struct bytes text;
    struct error unreadable;
    enum regex_result found = file_read(scratch, path, &text, &unreadable) && utf8_valid(text)
                                  ? regex_find(regex, text, REGEX_ANYWHERE, &unreadable)
                                  : REGEX_MISSED;

    for (; found == REGEX_FOUND; found = regex_find_next(regex, &unreadable)) {
        struct bytes name = regex_group(regex, regex_group(regex, 1).data ? 1 : 2);

        if (!map_get_bytes(readers, name))
            map_put(readers, value_string(readers->arena, name), value_text(readers->arena, path));
    }
    arena_free(scratch);
}

/* `paths` is one, or lists or maps of them. */
static void read_directories(struct value *readers, struct regex *regex, const struct value *paths)
{
    for (size_t i = 0; (value_is(paths, VALUE_LIST) || value_is(paths, VALUE_MAP)) && i < paths->count; i++)
        read_directories(readers, regex,
                         paths->type == VALUE_LIST ? paths->items[i] : paths->entries[i].value);
    if (!value_cstring(paths) || !paths->text.len)
        return;

    FTS *walk = fts_open((char *const[]){(char *)paths->text.data, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);

    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && strcmp(entry->fts_name, ".git") == 0)
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && entry->fts_statp->st_size <= LARGEST_FILE)
            read_file(readers, regex, entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

struct value *config_readers(struct arena *arena, const struct config *config)
{
    static const char pattern[] =
        "(?:\\bconfig\\.(?:get|option|merge)['\"\\]]*\\(|opts_{0,2}(?:\\.get\\(|\\[))"
        "\\s*['\"]([\\w.-]+)['\":]|\\bopts\\.(\\w+)";
    struct error never;
    struct regex *regex = regex_compile(arena, bytes_of(pattern), 0, &never);
    struct value *readers = value_map(arena);

    for (size_t i = 0; i < config->values->count; i++) {
        struct entry option = config->values->entries[i];

        if (value_is_text(option.key, "file_roots") || value_is_text(option.key, "pillar_roots") ||
            value_is_text(option.key, "extension_modules") ||
            (bytes_ends_with(value_content(option.key), BYTES("_dirs")) &&
             option_find(config->role, option.key->text.data)))
            read_directories(readers, regex, option.value);
    }
    read_directories(readers, regex, value_printf(arena, "%s/files", config->cachedir));
    return readers;
}

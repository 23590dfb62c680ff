#include "fileserver/ignore.h"

#include <stdlib.h>

#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

struct ignore {
    const struct value *globs;
    struct regex **regexes;
    size_t regex_count;
};

struct ignore *ignore_new(struct arena *arena, const struct config *config, struct error *err)
{
    const struct value *patterns = config->file_ignore_regex;
    struct ignore *ignore = arena_alloc(arena, sizeof *ignore);

    ignore->globs = config->file_ignore_glob;
    ignore->regex_count = patterns->count;
    ignore->regexes = arena_array(arena, patterns->count, sizeof *ignore->regexes);
    for (size_t i = 0; i < patterns->count; i++) {
        ignore->regexes[i] = regex_compile(arena, bytes_of(value_str(arena, patterns->items[i])), 0, err);
        if (!ignore->regexes[i]) {
            error_format_prefix(err, "file_ignore_regex");
            return NULL;
        }
    }
    return ignore;
}

static bool matches(const struct ignore *ignore, struct bytes path)
{
    struct error unused;

    for (size_t i = 0; i < ignore->globs->count; i++) {
        if (glob_matches(value_content(ignore->globs->items[i]), path))
            return true;
    }
    /* A name that cannot be checked stays hidden. */
    for (size_t i = 0; i < ignore->regex_count; i++) {
        if (regex_find(ignore->regexes[i], path, REGEX_ANYWHERE, &unused) != REGEX_MISSED)
            return true;
    }
    return false;
}

bool ignore_hides(const struct ignore *ignore, const char *dir, const char *name)
{
    if (!ignore || (!ignore->globs->count && !ignore->regex_count))
        return false;

    char *path = xasprintf("%s/%s", dir, name);
    bool hidden = matches(ignore, bytes_of(name)) || matches(ignore, bytes_of(path));

    free(path);
    return hidden;
}

#include "modules/exec/admin/archive.h"

#include "common/format/shell.h"

static const char *format_by_name(const char *name)
{
    static const char *const tars[] = {".tar",    ".tar.gz", ".tgz",      ".tar.bz2", ".tbz",    ".tbz2",
                                       ".tar.xz", ".txz",    ".tar.lzma", ".tlz",     ".tar.zst"};

    for (size_t i = 0; i < COUNT_OF(tars); i++) {
        if (str_ends(name, tars[i]))
            return "tar";
    }
    return str_ends(name, ".zip") ? "zip" : NULL;
}

/* Trees give tar its old letters, as in "zxf". It finds the compression out by itself, and the rest is given.
 */
static bool is_needless(const char *word)
{
    word += *word == '-';
    return !word[strspn(word, "xvfzjJa")] || str_is(word, "-extract");
}

bool archive_describe(struct call *call, const char *name, const char *format, const char *options,
                      struct archive *archive)
{
    struct value *words = shell_split(call->arena, bytes_of(options ? options : ""), call->err);

    format = format ? format : format_by_name(str_before(call->arena, name, "?#"));
    if (!str_is(format, "tar") && !str_is(format, "zip"))
        return error_set(call->err, "archive_format must be given, as tar or zip");
    *archive = (struct archive){name, str_is(format, "zip"), words};
    for (size_t i = words && !archive->is_zip ? words->count : 0; i-- > 0;) {
        if (is_needless(word_at(words, i)))
            list_remove(words, i);
        else if (i == 0 && *word_at(words, i) != '-')
            words->items[i] = value_printf(call->arena, "-%s", word_at(words, i));
    }
    return words != NULL;
}

struct value *archive_members(struct call *call, const struct archive *archive)
{
    struct value *words =
        archive->is_zip ? WORDS(call->arena, "unzip", "-Z1", archive->path)
                        : WORDS(call->arena, "tar", "--list", "--force-local", "--quoting-style=literal",
                                "--show-transformed-names", "--file", archive->path);
    struct value *env = value_map(call->arena);

    if (!archive->is_zip)
        list_extend(words, archive->options);
    map_set_text(env, "LC_ALL", "C.UTF-8");
    return tool_lines(call, &(struct tool){words, env});
}

bool archive_extract(struct call *call, const struct archive *archive, const char *folder)
{
    struct value *words =
        archive->is_zip ? WORDS(call->arena, "unzip", "-o", "-q")
                        : WORDS(call->arena, "tar", "--extract", "--force-local", "--file", archive->path);
    struct value *env = value_map(call->arena);

    list_extend(words, archive->options);
    WORDS_ADD(words, archive->is_zip ? archive->path : NULL);
    map_set_text(env, "LC_ALL", "C.UTF-8");
    /* Not among the arguments, which every user can see. */
    if (archive->password)
        map_set(env, "UNZIP", value_printf(call->arena, "-P \"%s\"", archive->password));
    return tool_output(call, &(struct tool){words, env, .cwd = folder}) != NULL;
}

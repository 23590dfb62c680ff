#include "system/archive/options.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/format/shell.h"
#include "common/value/strlist.h"
#include "system/file/path.h"

#define OFFSET(name) offsetof(struct unpack_options, name)

/* What tar is told anyway, and what would garble its list of members. */
#define IMPLIED_LETTERS "xfv"
static const char *const implied[] = {"--extract", "--get", "--verbose"};

/*
 * A switch without a field changes nothing here: the compression is detected, and links to directories are
 * kept.
 */
static const struct tar_switch {
    const char *name;
    size_t field;
    char letter;
    bool setting;
} tar_switches[] = {
    {"--auto-compress", .letter = 'a'},
    {"--bzip2", .letter = 'j'},
    {"--compress", .letter = 'Z'},
    {"--gunzip"},
    {"--gzip", .letter = 'z'},
    {"--keep-directory-symlink"},
    {"--lzip"},
    {"--lzma"},
    {"--no-overwrite-dir", OFFSET(keeps_existing_dirs), .setting = true},
    {"--no-same-owner", OFFSET(ignores_owners), 'o', true},
    {"--no-same-permissions", OFFSET(applies_umask), .setting = true},
    {"--numeric-owner", OFFSET(ignores_owner_names), .setting = true},
    {"--overwrite"},
    {"--preserve-permissions", OFFSET(applies_umask), 'p', false},
    {"--same-owner", OFFSET(ignores_owners), .setting = false},
    {"--same-permissions", OFFSET(applies_umask), .setting = false},
    {"--touch", OFFSET(ignores_times), 'm', true},
    {"--ungzip"},
    {"--xz", .letter = 'J'},
    {"--zstd"},
};

/* By its name, or else by its letter. */
static bool take_switch(struct unpack_options *options, const char *name, char letter)
{
    for (size_t i = 0; i < COUNT_OF(tar_switches); i++) {
        const struct tar_switch *row = &tar_switches[i];

        if (name ? !str_is(name, row->name) : letter != row->letter)
            continue;
        if (row->field)
            *(bool *)((char *)options + row->field) = row->setting;
        return true;
    }
    return false;
}

/* The first word may be letters without a dash, as in "zxf". NULL if nothing is left of the word. */
static const char *without_implied(struct arena *arena, const char *word, bool is_first)
{
    const char *letters = word + (*word == '-');
    struct buffer left = {0};

    for (size_t i = 0; i < COUNT_OF(implied); i++) {
        if (str_is(word, implied[i]))
            return NULL;
    }
    if (str_is(word, "v"))
        return NULL;
    if ((*word != '-' && !is_first) || *letters == '-')
        return word;
    buffer_add_char(&left, '-');
    /* After a letter that takes an argument, the rest is that. */
    for (; *letters && !strchr("bCFgHIKLNTVX", *letters); letters++) {
        if (!strchr(IMPLIED_LETTERS, *letters))
            buffer_add_char(&left, *letters);
    }
    buffer_add_text(&left, letters);
    word = buffer_finish(&left, arena).data;
    return word[1] ? word : NULL;
}

/* Of "--name=TEXT" or "--name TEXT", where the name may be cut down to `shortest`; otherwise NULL. */
static const char *take_argument(const struct value *words, size_t *position, const char *name,
                                 const char *shortest)
{
    const char *word = strlist_at(words, *position);
    size_t len = strcspn(word, "=");

    if (len < strlen(shortest) || strncmp(word, name, len) != 0)
        return NULL;
    if (word[len])
        return word + len + 1;
    return *position + 1 < words->count ? strlist_at(words, ++*position) : NULL;
}

static bool take_tar_option(struct unpack_options *options, const struct value *words, size_t *position)
{
    const char *word = strlist_at(words, *position);
    const char *text = take_argument(words, position, "--strip-components", "--str");

    if (text) {
        options->strip = strtoul(text, NULL, 10);
        return *text && !text[strspn(text, "0123456789")];
    }
    text = take_argument(words, position, "--exclude", "--exclude");
    if (text) {
        list_append_text(options->excluded_globs, text);
        return true;
    }
    if (*word != '-' || word[1] == '-')
        return take_switch(options, word, 0);
    while (*++word && take_switch(options, NULL, *word))
        continue;
    return !*word;
}

static void read_tar_options(struct arena *arena, const struct value *given, struct unpack_options *options)
{
    struct value *words = value_list(arena);

    for (size_t i = 0; i < given->count; i++)
        STRLIST_ADD(words, without_implied(arena, strlist_at(given, i), i == 0));
    options->excluded_globs = value_list(arena);
    for (size_t i = 0; i < words->count; i++) {
        if (!take_tar_option(options, words, &i))
            options->for_program = words;
    }
}

static void read_unzip_options(const struct value *words, struct unpack_options *options)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *word = strlist_at(words, i);

        options->drops_directories |= *word == '-' && word[1 + strspn(word + 1, "oqnuLaX")] == 'j';
        if (*word != '-' || word[1 + strspn(word + 1, "oqj")])
            options->for_program = words;
    }
}

bool unpack_options_parse(struct arena *arena, enum archive_format format, const char *text,
                          struct unpack_options *options, struct error *err)
{
    const struct value *words = shell_split(arena, bytes_of(text ? text : ""), err);

    if (!words)
        return error_prefix(err, "options");
    /* As in Salt, a zip file's times count only with unzip, which options imply. */
    *options = (struct unpack_options){.ignores_owners = format != FORMAT_TAR,
                                       .ignores_times = format == FORMAT_ZIP && !words->count};
    if (format == FORMAT_TAR)
        read_tar_options(arena, words, options);
    else if (format == FORMAT_ZIP)
        read_unzip_options(words, options);
    return format != FORMAT_RAR || !words->count || error_set(err, "options are only for tar and zip files");
}

/* To tar, a pattern may start after any slash, and covers all that a directory holds. */
static bool is_excluded(const struct unpack_options *options, const char *name)
{
    for (size_t i = 0; options->excluded_globs && i < options->excluded_globs->count; i++) {
        for (const char *start = name; start; start = strchr(start, '/') ? strchr(start, '/') + 1 : NULL) {
            if (*start && fnmatch(strlist_at(options->excluded_globs, i), start, FNM_LEADING_DIR) == 0)
                return true;
        }
    }
    return options->excluded_names && strlist_has(options->excluded_names, name);
}

static const char *stripped(const char *name, size_t count)
{
    for (; count && *name; count--) {
        name += strspn(name, "/");
        name += strcspn(name, "/");
        name += strspn(name, "/");
    }
    return name;
}

bool unpack_options_select(const struct unpack_options *options, struct archive_member *member)
{
    if (is_excluded(options, member->name))
        return false;
    member->name =
        options->drops_directories ? path_last_part(member->name) : stripped(member->name, options->strip);
    if (member->is_hard_link)
        member->target = stripped(member->target, options->strip);
    return *member->name;
}

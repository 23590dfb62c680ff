#include "system/pkg/managers/apt/source.h"

#include <ctype.h>
#include <strings.h>

static const struct {
    const char *option;
    const char *field;
} FIELDS[] = {
    {"arch", "Architectures"},
    {"arch+", "Architectures-Add"},
    {"arch-", "Architectures-Remove"},
    {"signed-by", "Signed-By"},
    {"trusted", "Trusted"},
    {"lang", "Languages"},
    {"lang+", "Languages-Add"},
    {"lang-", "Languages-Remove"},
    {"target", "Targets"},
    {"target+", "Targets-Add"},
    {"target-", "Targets-Remove"},
    {"pdiffs", "PDiffs"},
    {"by-hash", "By-Hash"},
    {"allow-insecure", "Allow-Insecure"},
    {"allow-weak", "Allow-Weak"},
    {"allow-downgrade-to-insecure", "Allow-Downgrade-To-Insecure"},
    {"check-valid-until", "Check-Valid-Until"},
    {"valid-until-min", "Valid-Until-Min"},
    {"valid-until-max", "Valid-Until-Max"},
    {"check-date", "Check-Date"},
    {"date-max-future", "Date-Max-Future"},
    {"inrelease-path", "InRelease-Path"},
    {"snapshot", "Snapshot"},
};

/* White space separates the words, except within brackets or quotes, as in cdrom:[Debian 12]/. */
static struct value *split_line(struct arena *arena, const char *text)
{
    struct value *words = value_list(arena);

    for (text = str_skip_words(text, 0); *text; text = str_skip_words(text, 0)) {
        const char *start = text;

        for (; *text && !isspace((unsigned char)*text); text++) {
            const char *close = strchr("[\"", *text) ? strchr(text + 1, *text == '[' ? ']' : '"') : NULL;

            text = close ? close : text;
        }
        list_append(words, value_string(arena, (struct bytes){start, (size_t)(text - start)}));
    }
    return words;
}

bool apt_source_parse(struct arena *arena, const char *line, struct apt_source *source)
{
    const char *start = line + strspn(line, "# \t");
    const char *hash_mark = strchr(start, '#');
    const char *code = str_before(arena, start, "#");
    const char *type = str_before(arena, code, " \t");
    const char *rest = str_skip_words(code, 1);
    struct value *options = value_map(arena);

    if (*rest == '[' && strchr(rest, ']')) {
        const struct value *pairs = strlist_split(arena, str_before(arena, rest + 1, "]"));

        for (size_t i = 0; i < pairs->count; i++) {
            struct bytes name;
            struct bytes setting = BYTES("");

            bytes_cut(value_content(pairs->items[i]), BYTES("="), &name, &setting);
            map_put(options, value_string(arena, name), value_string(arena, setting));
        }
        rest = strchr(rest, ']') + 1;
    }

    struct value *words = split_line(arena, rest);

    if ((!str_is(type, "deb") && !str_is(type, "deb-src")) || words->count < 2 ||
        !strchr(strlist_at(words, 0), ':'))
        return false;
    *source = (struct apt_source){STRLIST(arena, type),
                                  STRLIST(arena, strlist_at(words, 0)),
                                  STRLIST(arena, strlist_at(words, 1)),
                                  words,
                                  options,
                                  hash_mark ? str_trimmed(arena, bytes_of(hash_mark + 1)) : "",
                                  *str_skip_words(line, 0) == '#'};
    list_remove(words, 0);
    list_remove(words, 0);
    return true;
}

const char *apt_source_line(const struct apt_source *source)
{
    struct arena *arena = source->comps->arena;
    struct value *words = STRLIST(arena, source->disabled ? "#" : NULL, strlist_at(source->types, 0));
    struct value *options = value_list(arena);

    for (size_t i = 0; i < source->options->count; i++) {
        const char *setting = value_str(arena, source->options->entries[i].value);

        if (!strstr(setting, APT_INLINE_KEY))
            list_append(options, value_printf(arena, "%s=%s", map_key_text(source->options, i), setting));
    }
    if (options->count)
        list_append(words, value_printf(arena, "[%s]", strlist_join(options, " ")));
    list_extend(STRLIST_ADD(words, strlist_at(source->uris, 0), strlist_at(source->suites, 0)),
                source->comps);
    strlist_add_option(words, "#", *source->comment ? source->comment : NULL);
    return strlist_join(words, " ");
}

struct value *apt_source_option(const struct apt_source *source, const char *name)
{
    const char *setting = map_cstring(source->options, name);

    return strlist_split_at(source->options->arena, setting ? setting : "", ",");
}

bool apt_same_place(const char *left, const char *right)
{
    return bytes_equal((struct bytes){left, strlen(left) - str_ends(left, "/")},
                       (struct bytes){right, strlen(right) - str_ends(right, "/")});
}

static struct value *in_both(const struct value *words, const struct value *others)
{
    struct value *both = value_list(words->arena);

    for (size_t i = 0; i < words->count; i++) {
        size_t other = 0;

        while (other < others->count && !apt_same_place(strlist_at(words, i), strlist_at(others, other)))
            other++;
        if (other < others->count)
            list_append(both, words->items[i]);
    }
    return both;
}

bool apt_source_overlap(const struct apt_source *source, const struct apt_source *other,
                        struct apt_source *shared)
{
    *shared = *source;
    shared->types = in_both(source->types, other->types);
    shared->uris = in_both(source->uris, other->uris);
    shared->suites = in_both(source->suites, other->suites);
    return shared->types->count && shared->uris->count && shared->suites->count;
}

bool apt_has_stanzas(const struct line_file *file)
{
    return str_ends(file->path, ".sources");
}

static bool is_comment(const char *line)
{
    return *line == '#';
}

/*
 * The lines of a field are from `*first` up to what is returned, and may have comments among them. Of two
 * such fields apt takes the last. A missing one has no lines, and is at the end.
 */
static size_t find_field(const struct value *lines, const char *name, size_t *first)
{
    size_t length = strlen(name);

    *first = lines->count;
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = strlist_at(lines, i);

        if (strncasecmp(line, name, length) == 0 && *str_skip_words(line + length, 0) == ':')
            *first = i;
    }

    size_t end = *first + (*first < lines->count);

    for (size_t i = end; isblank((unsigned char)*strlist_at(lines, i)) || is_comment(strlist_at(lines, i));
         i++)
        end = is_comment(strlist_at(lines, i)) ? end : i + 1;
    return end;
}

/* With a line break between its lines. */
static const char *field_text(const struct value *lines, const char *name)
{
    struct value *parts = value_list(lines->arena);
    size_t first;
    size_t end = find_field(lines, name, &first);

    for (size_t i = first; i < end; i++) {
        const char *line = strlist_at(lines, i);
        const char *part = str_trimmed(lines->arena, bytes_of(i == first ? strchr(line, ':') + 1 : line));

        STRLIST_ADD(parts, *part && !is_comment(line) ? part : NULL);
    }
    return strlist_join(parts, "\n");
}

static struct value *field_words(const struct value *lines, const char *name)
{
    return strlist_split(lines->arena, field_text(lines, name));
}

/* Empty text removes it. The comments among its lines stay. */
static void set_field(struct value *lines, const char *name, const char *text)
{
    struct arena *arena = lines->arena;
    bool is_key = strstr(text, APT_INLINE_KEY);
    const struct value *parts = is_key ? list_split(arena, bytes_of(text), BYTES("\n")) : value_list(arena);
    size_t first;
    size_t end = find_field(lines, name, &first);

    if (value_equal(field_words(lines, name), strlist_split(arena, text)))
        return;
    while (end-- > first) {
        if (!is_comment(strlist_at(lines, end)))
            list_remove(lines, end);
    }
    if (*text)
        list_insert(lines, first,
                    is_key ? value_printf(arena, "%s:", name) : value_printf(arena, "%s: %s", name, text));
    for (size_t i = 0; i < parts->count; i++)
        list_insert(lines, ++first, value_printf(arena, " %s", strlist_at(parts, i)));
}

static struct value *stanza_lines(const struct line_file *file, size_t first, size_t end)
{
    struct value *lines = value_list(file->arena);

    for (size_t i = first; i < end; i++)
        list_append(lines, file->lines->items[i]);
    return lines;
}

static const char *option_in(const struct value *lines, const char *field)
{
    const char *text = field_text(lines, field);

    return strstr(text, APT_INLINE_KEY) ? text
                                        : strlist_join(strlist_split_at(lines->arena, text, ", \t\n"), ",");
}

static bool is_disabled(const struct value *lines)
{
    static const char *const words[] = {"no", "false", "without", "off", "disable", "0"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(field_text(lines, "Enabled"), words[i]) == 0)
            return true;
    }
    return false;
}

static bool read_stanza(const struct value *lines, struct apt_source *source)
{
    struct value *options = value_map(lines->arena);

    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        if (*option_in(lines, FIELDS[i].field))
            map_set_text(options, FIELDS[i].option, option_in(lines, FIELDS[i].field));
    }
    *source = (struct apt_source){field_words(lines, "Types"),
                                  field_words(lines, "URIs"),
                                  field_words(lines, "Suites"),
                                  field_words(lines, "Components"),
                                  options,
                                  "",
                                  is_disabled(lines)};
    return source->types->count && source->uris->count && source->suites->count;
}

/* To apt, a line of blanks does not end a stanza. */
static bool ends_stanza(const struct line_file *file, size_t number)
{
    const char *line = strlist_at(file->lines, number);

    return !line[strspn(line, "\r")];
}

struct apt_sources apt_sources_in(struct line_file *file)
{
    struct apt_sources sources = {arena_array(file->arena, file->lines->count, sizeof *sources.items)};

    for (size_t first = 0, end = 0; first < file->lines->count; first = end) {
        struct apt_source *source = &sources.items[sources.count];

        end = first + 1;
        if (apt_has_stanzas(file) && (ends_stanza(file, first) || is_comment(strlist_at(file->lines, first))))
            continue;
        while (apt_has_stanzas(file) && !ends_stanza(file, end))
            end++;
        if (apt_has_stanzas(file) ? read_stanza(stanza_lines(file, first, end), source)
                                  : apt_source_parse(file->arena, line_file_line(file, first), source)) {
            source->file = file;
            source->first = first;
            source->end = end;
            sources.count++;
        }
    }
    return sources;
}

/* `lines` is the stanza to start from, whose other fields and comments are kept. */
static struct value *written(const struct line_file *file, struct value *lines,
                             const struct apt_source *source)
{
    if (!apt_has_stanzas(file))
        return STRLIST(file->arena, apt_source_line(source));
    set_field(lines, "Types", strlist_join(source->types, " "));
    set_field(lines, "URIs", strlist_join(source->uris, " "));
    set_field(lines, "Suites", strlist_join(source->suites, " "));
    set_field(lines, "Components", strlist_join(source->comps, " "));
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const char *setting = value_content(map_get(source->options, FIELDS[i].option)).data;

        if (!str_is(option_in(lines, FIELDS[i].field), setting))
            set_field(lines, FIELDS[i].field, str_translated(file->arena, setting, ',', ' '));
    }
    if (is_disabled(lines) != source->disabled)
        set_field(lines, "Enabled", source->disabled ? "no" : "");
    return lines;
}

void apt_source_append(struct line_file *file, const struct apt_source *source)
{
    if (apt_has_stanzas(file) && file->lines->count && !ends_stanza(file, file->lines->count - 1))
        line_file_append(file, "");
    if (apt_has_stanzas(file) && *source->comment)
        line_file_append(file, arena_printf(file->arena, "# %s", source->comment));
    list_extend(file->lines, written(file, value_list(file->arena), source));
}

void apt_source_replace(const struct apt_source *old, const struct apt_source *part,
                        const struct apt_source *new)
{
    struct line_file *file = old->file;
    struct value *lines = value_list(file->arena);
    struct apt_source other_suites = *old;
    struct apt_source other_uris = *old;
    struct apt_source other_types = *old;
    const struct apt_source *pieces[] = {&other_suites, &other_uris, &other_types, new};

    other_suites.suites = strlist_without(old->suites, part->suites);
    other_uris.suites = other_types.suites = part->suites;
    other_uris.uris = strlist_without(old->uris, part->uris);
    other_types.uris = part->uris;
    other_types.types = strlist_without(old->types, part->types);
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        if (!pieces[i] || !pieces[i]->types->count || !pieces[i]->uris->count || !pieces[i]->suites->count)
            continue;
        STRLIST_ADD(lines, lines->count ? "" : NULL);
        list_extend(lines, written(file, stanza_lines(file, old->first, old->end), pieces[i]));
    }

    /* A stanza that goes takes the empty line after it along. */
    bool removes_blank_line = !lines->count && apt_has_stanzas(file) && old->end < file->lines->count;

    line_file_remove(file, old->first, old->end + removes_blank_line);
    for (size_t i = 0; i < lines->count; i++)
        list_insert(file->lines, old->first + i, lines->items[i]);
}

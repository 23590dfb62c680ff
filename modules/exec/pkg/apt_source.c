#include "modules/exec/pkg/apt_source.h"

#include <ctype.h>
#include <strings.h>

static const struct {
    const char *option;
    const char *field;
} FIELDS[] = {
    {"arch", "Architectures"},    {"signed-by", "Signed-By"},
    {"trusted", "Trusted"},       {"lang", "Languages"},
    {"target", "Targets"},        {"pdiffs", "PDiffs"},
    {"by-hash", "By-Hash"},       {"allow-insecure", "Allow-Insecure"},
    {"allow-weak", "Allow-Weak"}, {"check-valid-until", "Check-Valid-Until"},
    {"check-date", "Check-Date"},
};

bool apt_source_parse(struct arena *arena, const char *line, struct apt_source *source)
{
    const char *start = line + strspn(line, "# \t");
    const char *remark = strchr(start, '#');
    const char *code = str_before(arena, start, "#");
    const char *rest = words_skip(code, 1);

    *source = (struct apt_source){str_before(arena, code, " \t"), .options = value_map(arena),
                                  .comment = remark ? str_trimmed(arena, bytes_of(remark + 1)) : "",
                                  .disabled = *words_skip(line, 0) == '#'};
    if (*rest == '[' && strchr(rest, ']')) {
        const struct value *options = words_split(arena, str_before(arena, rest + 1, "]"));

        for (size_t i = 0; i < options->count; i++) {
            struct bytes name;
            struct bytes setting = BYTES("");

            bytes_cut(value_content(options->items[i]), BYTES("="), &name, &setting);
            map_put(source->options, value_string(arena, name), value_string(arena, setting));
        }
        rest = words_skip(strchr(rest, ']') + 1, 0);
    }
    source->uri = str_before(arena, rest, " \t");
    source->dist = str_before(arena, words_skip(rest, 1), " \t\r\n");
    source->comps = words_split(arena, words_skip(rest, 2));
    return (str_is(source->type, "deb") || str_is(source->type, "deb-src")) && strchr(source->uri, ':') &&
           *source->dist;
}

const char *apt_source_line(const struct apt_source *source)
{
    struct arena *arena = source->comps->arena;
    struct value *words = WORDS(arena, source->disabled ? "#" : NULL, source->type);
    struct value *options = value_list(arena);

    for (size_t i = 0; i < source->options->count; i++)
        list_append(options, value_printf(arena, "%s=%s", key_at(source->options, i),
                                          value_str(arena, source->options->entries[i].value)));
    if (options->count)
        list_append(words, value_printf(arena, "[%s]", words_join(options, " ")));
    list_extend(WORDS_ADD(words, source->uri, source->dist), source->comps);
    words_add_option(words, "#", *source->comment ? source->comment : NULL);
    return words_join(words, " ");
}

static struct bytes without_last_slash(const char *uri)
{
    return (struct bytes){uri, strlen(uri) - str_ends(uri, "/")};
}

bool apt_source_same_place(const struct apt_source *source, const struct apt_source *other)
{
    return str_is(source->type, other->type) && str_is(source->dist, other->dist) &&
           bytes_equal(without_last_slash(source->uri), without_last_slash(other->uri));
}

static bool has_stanzas(const struct sheet *sheet)
{
    return str_ends(sheet->path, ".sources");
}

/* The lines of a field are from `*first` up to what is returned. A missing one has none, at the end. */
static size_t find_field(const struct value *lines, const char *name, size_t *first)
{
    size_t length = strlen(name);

    for (*first = 0; *first < lines->count; ++*first) {
        const char *line = word_at(lines, *first);

        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            break;
    }

    size_t end = *first + (*first < lines->count);

    while (isblank((unsigned char)*word_at(lines, end)))
        end++;
    return end;
}

static struct value *field_words(const struct value *lines, const char *name)
{
    struct value *words = value_list(lines->arena);
    size_t first;
    size_t end = find_field(lines, name, &first);

    for (size_t i = first; i < end; i++)
        list_extend(words,
                    words_split(lines->arena, word_at(lines, i) + (i == first ? strlen(name) + 1 : 0)));
    return words;
}

/* No words remove it. */
static void set_field(struct value *lines, const char *name, const struct value *words)
{
    size_t first;
    size_t end = find_field(lines, name, &first);

    if (value_equal(field_words(lines, name), words))
        return;
    while (end > first)
        list_remove(lines, --end);
    if (words->count)
        list_insert(lines, first, value_printf(lines->arena, "%s: %s", name, words_join(words, " ")));
}

static struct value *stanza_lines(const struct sheet *sheet, size_t first, size_t end)
{
    struct value *lines = value_list(sheet->arena);

    for (size_t i = first; i < end; i++)
        list_append(lines, sheet->lines->items[i]);
    return lines;
}

static void read_stanza(struct buffer *found, struct sheet *sheet, size_t first, size_t end)
{
    const struct value *lines = stanza_lines(sheet, first, end);
    const struct value *types = field_words(lines, "Types");
    const struct value *uris = field_words(lines, "URIs");
    const struct value *suites = field_words(lines, "Suites");
    struct apt_source source = {.comps = field_words(lines, "Components"),
                                .options = value_map(sheet->arena),
                                .comment = "",
                                .disabled = words_have(field_words(lines, "Enabled"), "no"),
                                .sheet = sheet,
                                .first = first,
                                .end = end};

    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const struct value *words = field_words(lines, FIELDS[i].field);

        if (words->count)
            map_set_text(source.options, FIELDS[i].option, words_join(words, ","));
    }
    for (size_t i = 0; i < (size_t)types->count * uris->count * suites->count; i++) {
        source.type = word_at(types, i / suites->count / uris->count);
        source.uri = word_at(uris, i / suites->count % uris->count);
        source.dist = word_at(suites, i % suites->count);
        buffer_add(found, (struct bytes){(const char *)&source, sizeof source});
    }
}

struct apt_sources apt_sources_in(struct sheet *sheet)
{
    struct buffer found = {0};
    struct apt_source source;

    for (size_t first = 0, end = 0; first < sheet->lines->count; first = end) {
        end = first + 1;
        if (has_stanzas(sheet) && *sheet_line(sheet, first)) {
            while (*sheet_line(sheet, end))
                end++;
            read_stanza(&found, sheet, first, end);
        } else if (apt_source_parse(sheet->arena, sheet_line(sheet, first), &source)) {
            source.sheet = sheet;
            source.first = first;
            source.end = end;
            buffer_add(&found, (struct bytes){(const char *)&source, sizeof source});
        }
    }

    struct apt_sources sources = {arena_alloc(sheet->arena, found.len), found.len / sizeof source};

    memcpy(sources.items, buffer_bytes(&found).data, found.len);
    buffer_free(&found);
    return sources;
}

/* `lines` is the stanza to start from, whose other fields and comments are kept. */
static struct value *written(const struct sheet *sheet, struct value *lines, const struct apt_source *source)
{
    struct arena *arena = sheet->arena;

    if (!has_stanzas(sheet))
        return WORDS(arena, apt_source_line(source));
    set_field(lines, "Types", WORDS(arena, source->type));
    set_field(lines, "URIs", WORDS(arena, source->uri));
    set_field(lines, "Suites", WORDS(arena, source->dist));
    set_field(lines, "Components", source->comps);
    set_field(lines, "Enabled", WORDS(arena, source->disabled ? "no" : NULL));
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const char *setting = map_cstring(source->options, FIELDS[i].option);

        set_field(lines, FIELDS[i].field, words_split_at(arena, setting ? setting : "", ","));
    }
    return lines;
}

void apt_source_append(struct sheet *sheet, const struct apt_source *source)
{
    if (has_stanzas(sheet) && sheet->lines->count)
        sheet_append(sheet, "");
    list_extend(sheet->lines, written(sheet, value_list(sheet->arena), source));
}

void apt_source_replace(const struct apt_source *old, const struct apt_source *new)
{
    struct sheet *sheet = old->sheet;
    struct apt_sources all = apt_sources_in(sheet);
    struct value *lines = value_list(sheet->arena);

    for (size_t i = 0; i < all.count; i++) {
        const struct apt_source *source = apt_source_same_place(&all.items[i], old) ? new : &all.items[i];

        if (all.items[i].first != old->first || !source)
            continue;
        WORDS_ADD(lines, lines->count ? "" : NULL);
        list_extend(lines, written(sheet, stanza_lines(sheet, old->first, old->end), source));
    }
    sheet_remove(sheet, old->first, old->end);
    for (size_t i = 0; i < lines->count; i++)
        list_insert(sheet->lines, old->first + i, lines->items[i]);
}

#include "modules/common/serializers/configparser.h"

#include <ctype.h>

#include "common/base/utf8.h"
#include "common/format/spelling.h"
#include "common/value/strlist.h"
#include "system/field.h"

enum {
    MOST_INTERPOLATIONS = 10,
};

struct ini_parser {
    const struct serializer_job *job;
    struct value *sections;
    struct value *section;
    const struct value *option; /* the last, which an indented line continues */
    size_t indent;              /* of that option's line */
    size_t blank_lines;         /* since that option's last line */
};

static const struct value *words_option(const struct serializer_job *job, const char *name,
                                        const char *fallback)
{
    const struct value *given = map_get(job->options, name);

    return value_is_none(given) ? strlist_split(job->arena, fallback) : strlist_from(job->arena, given);
}

static const char *default_section(const struct serializer_job *job)
{
    return strlist_at(words_option(job, "default_section", "DEFAULT"), 0);
}

static bool is_on(const struct serializer_job *job, const char *name)
{
    return !map_get(job->options, name) || value_truthy(map_get(job->options, name));
}

static struct value *option_name(struct arena *arena, struct bytes spelled)
{
    return value_string(arena, utf8_lowered(arena, spelled));
}

static void add_as_text(const struct serializer_job *job, struct value *section, const struct value *options)
{
    for (size_t i = 0; value_is(options, VALUE_MAP) && i < options->count; i++) {
        const struct entry *entry = &options->entries[i];

        map_put(section,
                spelling_of(job->spellings, entry->key)
                    ? entry->key
                    : option_name(job->arena, bytes_of(map_key_text(options, i))),
                value_is_none(entry->value) ? entry->value
                                            : value_text(job->arena, str_of(job->arena, entry->value)));
    }
}

struct value *configparser_normalized(const struct serializer_job *job, const struct value *data)
{
    struct value *sections = value_map(job->arena);
    bool ok = data->type == VALUE_MAP ||
              error_set(job->err, "configparser needs a dictionary, not a %s", value_type_name(data));

    for (size_t i = 0; ok && i < data->count; i++) {
        ok = data->entries[i].value->type == VALUE_MAP ||
             error_set(job->err, "configparser needs a dictionary for the section '%s'",
                       map_key_text(data, i));
        add_as_text(job, map_within(sections, map_key_text(data, i)), data->entries[i].value);
    }
    return ok ? sections : NULL;
}

static bool write_section(const struct serializer_job *job, struct buffer *out, const char *name,
                          const struct value *options)
{
    const char *delimiter = strlist_at(words_option(job, "delimiters", "="), 0);

    if (!field_check("the name of a section", name, FIELD_LINE, job->err))
        return false;
    buffer_printf(out, "[%s]\n", name);
    for (size_t i = 0; i < options->count; i++) {
        const struct spelling *spelling = spelling_of(job->spellings, options->entries[i].key);
        const char *option = spelling ? spelling->text.data : map_key_text(options, i);
        const char *setting = str_of(job->arena, options->entries[i].value);

        if (!field_check(arena_printf(job->arena, "the name of an option in [%s]", name), option,
                         FIELD(.not_first = spelling ? NULL : "[#; \t", .separator = delimiter), job->err) ||
            !field_check_value(job->arena, arena_printf(job->arena, "the value of %s", option),
                               list_split(job->arena, bytes_of(setting ? setting : ""), BYTES("\n")),
                               FIELD_LINE, job->err))
            return false;
        if (!setting && !spelling && !value_truthy(map_get(job->options, "allow_no_value")))
            return error_set(job->err, "the option '%s' in [%s] has no value, which needs allow_no_value",
                             option, name);
        buffer_add_text(out, option);
        if (setting)
            buffer_printf(out, " %s ", delimiter);
        for (; setting && *setting; setting++)
            buffer_add(out, *setting == '\n' ? BYTES("\n\t") : (struct bytes){setting, 1});
        buffer_add_char(out, '\n');
    }
    buffer_add_char(out, '\n');
    return true;
}

bool configparser_write(const struct serializer_job *job, struct buffer *out, const struct value *data)
{
    struct value *sections = configparser_normalized(job, data);
    struct value *defaults = value_map(job->arena);

    if (!sections)
        return false;
    add_as_text(job, defaults, map_get(job->options, "defaults"));
    add_as_text(job, defaults, map_remove(sections, default_section(job)));

    bool ok = !defaults->count || write_section(job, out, default_section(job), defaults);

    for (size_t i = 0; ok && i < sections->count; i++)
        ok = write_section(job, out, map_key_text(sections, i), sections->entries[i].value);
    return ok;
}

static const char *without_comment(const struct serializer_job *job, const char *line)
{
    const struct value *marks = words_option(job, "comment_prefixes", "# ;");
    const struct value *inline_marks = words_option(job, "inline_comment_prefixes", "");
    size_t indent = strspn(line, " \t");

    for (size_t at = indent; line[at]; at++) {
        bool starts_word = !at || isspace((unsigned char)line[at - 1]);

        for (size_t i = 0; at == indent && i < marks->count; i++) {
            if (str_starts(line + at, strlist_at(marks, i)))
                return "";
        }
        for (size_t i = 0; starts_word && i < inline_marks->count; i++) {
            if (str_starts(line + at, strlist_at(inline_marks, i)))
                return str_trimmed(job->arena, (struct bytes){line, at});
        }
    }
    return str_trimmed(job->arena, bytes_of(line));
}

static bool read_option(struct ini_parser *reader, const char *code)
{
    const struct serializer_job *job = reader->job;
    const struct value *delimiters = words_option(job, "delimiters", "= :");
    struct bytes name = bytes_of(code);
    const struct value *setting = value_null();

    for (size_t i = 0; i < delimiters->count; i++) {
        struct bytes before;
        struct bytes after;

        if (bytes_cut(bytes_of(code), bytes_of(strlist_at(delimiters, i)), &before, &after) &&
            before.len < name.len) {
            name = before;
            setting = value_string(job->arena, bytes_trim(after));
        }
    }
    name = bytes_of(str_trimmed(job->arena, name));
    if (!reader->section)
        return error_set(job->err, "no section has begun");
    if (!name.len || (value_is_none(setting) && !value_truthy(map_get(job->options, "allow_no_value"))))
        return error_set(job->err, "this is neither a section nor an option with a value");
    reader->option = option_name(job->arena, name);
    if (map_find(reader->section, reader->option) && is_on(job, "strict"))
        return error_set(job->err, "the option '%s' is there already", name.data);
    if (job->spellings)
        reader->option = spelling_attach(job->spellings, reader->option, (struct spelling){name});
    map_put(reader->section, reader->option, setting);
    return true;
}

static bool read_line(struct ini_parser *reader, const char *line)
{
    const struct serializer_job *job = reader->job;
    const char *code = without_comment(job, line);
    const char *continued = reader->option ? value_cstring(map_find(reader->section, reader->option)) : NULL;
    size_t indent = strspn(line, " \t");
    size_t blank_lines = reader->blank_lines;

    reader->blank_lines = *code ? 0 : blank_lines + !bytes_trim(bytes_of(line)).len;
    if (!*code)
        return true;
    if (continued && indent > reader->indent) {
        struct buffer setting = {0};

        buffer_add_text(&setting, continued);
        buffer_repeat(&setting, '\n', blank_lines + 1);
        buffer_add_text(&setting, code);
        map_put(reader->section, reader->option, value_from_buffer(job->arena, &setting));
        return true;
    }
    reader->indent = indent;

    const char *close = *code == '[' ? strrchr(code, ']') : NULL;

    if (!close || close == code + 1)
        return read_option(reader, code);

    const char *name = arena_copy(job->arena, (struct bytes){code + 1, (size_t)(close - code - 1)});

    if (map_get(reader->sections, name) && is_on(job, "strict") && !str_is(name, default_section(job)))
        return error_set(job->err, "the section '%s' is there already", name);
    reader->section = map_within(reader->sections, name);
    reader->option = NULL;
    return true;
}

static bool interpolate(const struct serializer_job *job, struct buffer *out, const char *text,
                        const struct value *options, int depth)
{
    if (depth > MOST_INTERPOLATIONS || out->len > PRINT_MAX_BYTES)
        return error_set(job->err, "options refer to each other without end");
    for (const char *percent; (percent = strchr(text, '%'));) {
        struct bytes name = {0};
        struct bytes rest = {0};

        buffer_add(out, (struct bytes){text, (size_t)(percent - text) + (percent[1] == '%')});
        if (percent[1] == '%') {
            text = percent + strlen("%%");
            continue;
        }
        if (percent[1] != '(' || !bytes_cut(bytes_of(percent + strlen("%(")), BYTES(")s"), &name, &rest))
            return error_set(job->err, "'%%' must be followed by '%%' or '(name)s'");

        const char *other = value_cstring(map_find(options, option_name(job->arena, name)));

        if (!other)
            return error_set(job->err, "there is no option '%.*s'", BYTES_ARGS(name));
        if (!interpolate(job, out, other, options, depth + 1))
            return false;
        text = rest.data;
    }
    buffer_add_text(out, text);
    return true;
}

static struct value *interpolated(const struct serializer_job *job, const struct value *options)
{
    struct value *done = value_map(job->arena);

    for (size_t i = 0; i < options->count; i++) {
        const char *raw = value_cstring(options->entries[i].value);
        struct buffer text = {0};
        bool ok = !raw || interpolate(job, &text, raw, options, 0) ||
                  error_prefix(job->err, "the option '%s'", map_key_text(options, i));

        map_put(done, options->entries[i].key, raw ? value_from_buffer(job->arena, &text) : value_null());
        if (!ok)
            return NULL;
    }
    return done;
}

struct value *configparser_read(const struct serializer_job *job, struct bytes text, const char *source)
{
    struct ini_parser reader = {job, value_map(job->arena)};
    const struct value *lines =
        list_split(job->arena, bytes_without_bom(text), bytes_of(bytes_has_any(text, "\n") ? "\n" : "\r"));
    struct value *defaults = value_map(job->arena);

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = value_cstring(lines->items[i]);

        if (!(line ? read_line(&reader, line) : error_set(job->err, "it holds a NUL"))) {
            error_format_prefix(job->err, "%s, line %zu", source, i + 1);
            return NULL;
        }
    }
    add_as_text(job, defaults, map_get(job->options, "defaults"));
    if (!job->spellings)
        add_as_text(job, defaults, map_remove(reader.sections, default_section(job)));
    for (size_t i = 0; i < reader.sections->count; i++) {
        struct value *options = value_copy(job->arena, defaults);
        const struct value *in_file = map_get(reader.sections, default_section(job));

        for (size_t j = 0; in_file && j < in_file->count; j++)
            map_delete(options, in_file->entries[j].key);
        map_update(options, reader.sections->entries[i].value);
        if (!job->spellings && is_on(job, "interpolation"))
            options = interpolated(job, options);
        if (!options) {
            error_format_prefix(job->err, "%s, [%s]", source, map_key_text(reader.sections, i));
            return NULL;
        }
        reader.sections->entries[i].value = options;
    }
    return reader.sections;
}

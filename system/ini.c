#include "system/ini.h"

#include <ctype.h>
#include <errno.h>

#include "common/base/encoding.h"
#include "common/base/file.h"

/* A section's heading, or an option with the lines that continue it. */
struct ini_item {
    size_t first;
    size_t end;
    const char *section;
    const char *option; /* NULL for a heading */
    const char *setting;
    size_t setting_at; /* in the first line */
};

static bool is_comment(const char *line)
{
    return !*line || *line == '#' || *line == ';';
}

static const char *heading_of(struct arena *arena, const char *line)
{
    const char *close = *line == '[' ? strrchr(line, ']') : NULL;

    return close && is_comment(str_skip_words(close + 1, 0))
               ? arena_copy(arena, (struct bytes){line + 1, (size_t)(close - line - 1)})
               : NULL;
}

/* Of a line without its indent. */
static bool can_continue(const struct ini *ini, const char *line)
{
    return !is_comment(line) && !heading_of(ini->file->arena, line) &&
           (ini->indent_continues || !strstr(line, ini->separator));
}

static bool continues(const struct ini *ini, size_t number)
{
    return isblank((unsigned char)*strlist_at(ini->file->lines, number)) &&
           can_continue(ini, line_file_line(ini->file, number));
}

static bool read_option(const struct ini *ini, struct ini_item *item)
{
    struct arena *arena = ini->file->arena;
    const char *line = strlist_at(ini->file->lines, item->first);
    const char *name = str_skip_words(line, 0);
    const char *separator = strstr(name, ini->separator);

    if (!separator)
        return false;

    const char *rest = separator + strlen(ini->separator);

    item->option = str_trimmed(arena, (struct bytes){name, (size_t)(separator - name)});
    item->setting_at = (size_t)(rest - line) + strspn(rest, " \t");
    item->setting = str_trimmed(arena, bytes_of(rest));
    for (; continues(ini, item->end); item->end++)
        item->setting = arena_printf(arena, "%s\n%s", item->setting, line_file_line(ini->file, item->end));
    return true;
}

/* Start with `{0}`. */
static bool next_item(const struct ini *ini, struct ini_item *item)
{
    while (item->end < ini->file->lines->count) {
        const char *line = line_file_line(ini->file, item->end);
        const char *heading = heading_of(ini->file->arena, line);

        *item = (struct ini_item){item->end, item->end + 1, heading ? heading : item->section};
        if (heading || (!is_comment(line) && read_option(ini, item)))
            return true;
    }
    return false;
}

struct value *ini_read(const struct ini *ini)
{
    struct value *all = value_map(ini->file->arena);
    struct value *section = all;

    for (struct ini_item item = {0}; next_item(ini, &item);) {
        if (item.option) {
            map_set_text(section, item.option, item.setting);
            continue;
        }
        if (!value_is(map_get(all, item.section), VALUE_MAP))
            map_set(all, item.section, value_map(all->arena));
        section = map_get(all, item.section);
    }
    return all;
}

static void insert_option(struct ini *ini, size_t number, const char *start, const char *setting)
{
    struct arena *arena = ini->file->arena;
    struct bytes rest = bytes_trim_right(bytes_of(setting));

    /* Further lines are indented more than the first. */
    const char *indent = arena_printf(arena, "%.*s ", (int)strspn(start, " \t"), start);

    for (bool more = true; more; start = indent) {
        struct bytes line;

        more = bytes_cut(rest, BYTES("\n"), &line, &rest);
        line_file_insert(ini->file, number++, arena_printf(arena, "%s%.*s", start, BYTES_ARGS(line)));
    }
}

bool ini_check(const struct ini *ini, const char *option, const struct value *setting, struct error *err)
{
    struct arena *arena = ini->file->arena;
    const char *name = arena_printf(arena, "the value of %s", option);
    const struct value *lines = list_split(
        arena, bytes_trim(value_is_string(setting) ? setting->text : bytes_of(value_str(arena, setting))),
        BYTES("\n"));

    if (!field_check("separator", ini->separator, FIELD_LINE, err) ||
        !field_check(
            "the name of an option", option,
            FIELD(.is_word = !*option, .not_first = "[#; \t", .not_last = " \t", .separator = ini->separator),
            err) ||
        !field_check_value(arena, name, lines, FIELD_LINE, err))
        return false;
    for (size_t i = 1; i < lines->count; i++) {
        const char *line = str_trimmed(arena, lines->items[i]->text);

        if (*line && !can_continue(ini, line))
            return error_set(err,
                             "%s cannot be written as it is: its line %zu would be read as an option, a "
                             "section or a comment",
                             name, i + 1);
    }
    return true;
}

void ini_add_section(struct ini *ini, const char *section)
{
    size_t count = ini->file->lines->count;

    if (value_is(map_get(ini_read(ini), section), VALUE_MAP))
        return;
    if (count && *line_file_line(ini->file, count - 1))
        line_file_append(ini->file, "");
    line_file_append(ini->file, arena_printf(ini->file->arena, "[%s]", section));
}

void ini_set(struct ini *ini, const char *section, const char *option, const char *setting)
{
    struct arena *arena = ini->file->arena;
    const char *space = ini->no_spaces || isblank((unsigned char)*ini->separator) ? "" : " ";
    const char *start = arena_printf(arena, "%s%s%s%s", option, space, ini->separator, space);
    struct ini_item place = {0};

    if (section)
        ini_add_section(ini, section);
    /* Of two with one name the last counts, as it does for most readers. */
    for (struct ini_item item = {0}; next_item(ini, &item);) {
        if (str_is(item.section, section) && (str_is(item.option, option) || !str_is(place.option, option)))
            place = item;
    }
    if (str_is(place.option, option)) {
        start =
            arena_copy(arena, (struct bytes){strlist_at(ini->file->lines, place.first), place.setting_at});
        line_file_remove(ini->file, place.first, place.end);
        place.end = place.first;
    }
    insert_option(ini, place.end, start, setting);
}

void ini_remove(struct ini *ini, const char *section, const char *option)
{
    for (struct ini_item item = {0}; next_item(ini, &item);) {
        if (str_is(item.section, section) && str_is(item.option, option)) {
            line_file_remove(ini->file, item.first, item.end);
            item.end = item.first;
        }
    }
}

/* The comments after its last option stay, since they tend to be about the next section. */
void ini_remove_section(struct ini *ini, const char *section)
{
    size_t first = 0;

    for (struct ini_item item = {0}; next_item(ini, &item);) {
        if (!str_is(item.section, section))
            continue;
        if (!item.option)
            first = item.first && !*line_file_line(ini->file, item.first - 1) ? item.first - 1 : item.first;
        line_file_remove(ini->file, first, item.end);
        item.end = first;
    }
}

struct value *ini_change(struct arena *arena, const struct value *before, const struct value *after)
{
    struct value *change = value_map(arena);

    map_set(change, "before", before ? before : value_null());
    map_set(change, "after", after ? after : value_null());
    return change;
}

static const char *as_read_back(struct arena *arena, const struct value *setting)
{
    struct value *lines = strlist_split_at(arena, value_str(arena, setting), "\n");

    for (size_t i = 0; i < lines->count; i++)
        lines->items[i] = value_string(arena, bytes_trim(value_content(lines->items[i])));
    return strlist_join(lines, "\n");
}

static struct value *update_options(struct ini *ini, const char *section, const struct value *present,
                                    const struct value *wanted)
{
    struct arena *arena = ini->file->arena;
    struct value *changes = value_map(arena);

    for (size_t i = 0; i < wanted->count; i++) {
        const char *option = map_key_text(wanted, i);
        const char *setting = as_read_back(arena, wanted->entries[i].value);

        if ((!section && wanted->entries[i].value->type == VALUE_MAP) ||
            str_is(map_cstring(present, option), setting))
            continue;
        ini_set(ini, section, option, setting);
        map_set(changes, option, ini_change(arena, map_get(present, option), value_text(arena, setting)));
    }
    return changes;
}

static bool check_all(const struct ini *ini, const struct value *wanted, bool is_top, struct error *err)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = map_key_text(wanted, i);
        const struct value *entry = wanted->entries[i].value;
        bool is_section = is_top && entry->type == VALUE_MAP;

        if (!field_check_value(ini->file->arena,
                               is_section ? "the name of a section" : "the name of an option",
                               wanted->entries[i].key, FIELD_LINE, err) ||
            !(is_section ? field_check("the name of a section", name,
                                       FIELD(.never = strchr(name, '[') ? NULL : "]"), err) &&
                               check_all(ini, entry, false, err)
                         : ini_check(ini, name, entry, err)))
            return false;
    }
    return true;
}

struct value *ini_update(struct ini *ini, const struct value *wanted, struct error *err)
{
    if (!check_all(ini, wanted, true, err))
        return NULL;

    const struct value *present = ini_read(ini);
    struct value *changes = update_options(ini, NULL, present, wanted);

    for (size_t i = 0; i < wanted->count; i++) {
        const char *section = map_key_text(wanted, i);
        const struct value *options = wanted->entries[i].value;

        if (options->type != VALUE_MAP)
            continue;
        ini_add_section(ini, section);

        const struct value *within = update_options(ini, section, map_get(present, section), options);

        if (!map_get(present, section))
            map_set(changes, section, ini_change(changes->arena, NULL, options));
        else if (within->count)
            map_set(changes, section, within);
    }
    return changes;
}

static struct line_file *load(struct call *call, const char *path)
{
    const char *encoding = call_cstring(call, "encoding");
    struct bytes content = BYTES("");

    if (!file_read_guarded(call->arena, path, &content, call->err) && call->err->code != ENOENT)
        return NULL;
    encoding = encoding ? encoding_for_editing(call->arena, encoding, content) : NULL;
    if (encoding && !encoding_decode(call->arena, &content, encoding, NULL, call->err)) {
        error_format_prefix(call->err, "%s", path);
        return NULL;
    }
    if (bytes_has_nul(content)) {
        error_format(call->err, "%s holds NUL bytes, as text in UTF-16 does: name its encoding", path);
        return NULL;
    }

    struct line_file *file = line_file_parse(call->arena, path, content);

    file->encoding = encoding;
    return file;
}

struct ini *ini_open(struct call *call, const char *path)
{
    struct ini *ini = arena_alloc(call->arena, sizeof *ini);

    *ini = (struct ini){load(call, path), call_cstring(call, "separator")};
    if (ini->file && !*ini->separator)
        error_format(call->err, "the separator is empty");
    return ini->file && *ini->separator ? ini : NULL;
}

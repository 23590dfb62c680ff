#include "system/aliases.h"

#include <ctype.h>

#include "system/config_get.h"
#include "system/line_file.h"

struct alias {
    const char *name; /* NULL for a line that starts none */
    const char *target;
    const char *comment; /* with the space before it */
    size_t end;          /* an alias goes on over indented lines */
};

static struct line_file *load(struct call *call)
{
    return line_file_load(call->arena, config_get_text(call, "aliases.file", "/etc/aliases"), call->err);
}

static struct bytes before_comment(const char *text)
{
    size_t end = 0;

    for (bool quoted = false;
         text[end] && (quoted || text[end] != '#' || (end && !isspace((unsigned char)text[end - 1]))); end++)
        quoted ^= text[end] == '"';
    return bytes_trim_right((struct bytes){text, end});
}

static struct alias read_alias(const struct line_file *file, size_t first)
{
    const char *line = line_file_line(file, first);
    struct bytes code = before_comment(line);
    struct alias alias = {.comment = line + code.len, .end = first + 1};
    struct bytes name;
    struct bytes target;

    if (!bytes_cut(code, BYTES(":"), &name, &target))
        return alias;

    struct value *parts = STRLIST(file->arena, arena_copy(file->arena, target));

    for (; isblank((unsigned char)*strlist_at(file->lines, alias.end)) && *line_file_code(file, alias.end);
         alias.end++)
        list_append(parts, value_string(file->arena, before_comment(line_file_line(file, alias.end))));
    alias.name = str_trimmed(file->arena, name);
    alias.target = str_skip_words(strlist_join(parts, " "), 0);
    return alias;
}

struct value *aliases_read(struct call *call)
{
    const struct line_file *file = load(call);
    struct value *targets = value_map(call->arena);
    struct alias alias;

    for (size_t i = 0; file && i < file->lines->count; i = alias.end) {
        alias = read_alias(file, i);
        if (alias.name)
            map_set_text(targets, alias.name, alias.target);
    }
    return file ? targets : NULL;
}

bool aliases_check(struct call *call, const char *name, const struct value *targets)
{
    const char *target = strlist_join(targets, ", ");

    return field_check("the alias", name, FIELD(.is_word = true, .never = ":,\"", .not_first = "#"),
                       call->err) &&
           field_check_value(call->arena, "target", targets, FIELD_LINE, call->err) &&
           field_check(
               "target", target,
               FIELD(.not_last = "\\",
                     .separator = bytes_has_any(bytes_from(bytes_of(target), before_comment(target).len), "#")
                                      ? "#"
                                      : NULL),
               call->err);
}

bool aliases_replace(struct call *call, const char *name, const char *target)
{
    struct line_file *file = load(call);

    if (!file || !tool_check_name(call, name))
        return false;
    for (size_t i = 0; i < file->lines->count;) {
        struct alias alias = read_alias(file, i);

        if (!str_is(alias.name, name)) {
            i = alias.end;
            continue;
        }
        line_file_remove(file, i, alias.end);
        if (target)
            line_file_insert(file, i++, arena_printf(call->arena, "%s: %s%s", name, target, alias.comment));
        target = NULL;
    }
    if (target)
        line_file_append(file, arena_printf(call->arena, "%s: %s", name, target));
    return line_file_save(call, file) &&
           (!line_file_changed(file) || !tool_exists(call, "newaliases") || TOOL_OUTPUT(call, "newaliases"));
}

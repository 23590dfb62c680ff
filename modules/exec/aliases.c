/* Mail aliases: /etc/aliases, or the file that the setting aliases.file names. */
#include "modules/exec/aliases.h"

#include <ctype.h>

#include "system/line_file.h"
#include "system/tool.h"

struct alias {
    const char *name; /* NULL for a line that starts none */
    const char *target;
    const char *comment; /* with the space before it */
    size_t end;          /* an alias goes on over indented lines */
};

static struct line_file *load(struct call *call)
{
    return line_file_load(call->arena, setting_text(call, "aliases.file", "/etc/aliases"), call->err);
}

static struct bytes before_comment(const char *text)
{
    size_t end = 0;

    for (bool quoted = false;
         text[end] && (quoted || text[end] != '#' || (end && !isspace((unsigned char)text[end - 1]))); end++)
        quoted ^= text[end] == '"';
    return bytes_trim_right((struct bytes){text, end});
}

static struct alias read_alias(const struct line_file *line_file, size_t first)
{
    const char *line = line_file_line(line_file, first);
    struct bytes code = before_comment(line);
    struct alias alias = {.comment = line + code.len, .end = first + 1};
    struct bytes name;
    struct bytes target;

    if (!bytes_cut(code, BYTES(":"), &name, &target))
        return alias;

    struct value *parts = STRLIST(line_file->arena, arena_copy(line_file->arena, target));

    for (; isblank((unsigned char)*strlist_at(line_file->lines, alias.end)) &&
           *line_file_code(line_file, alias.end);
         alias.end++)
        list_append(parts,
                    value_string(line_file->arena, before_comment(line_file_line(line_file, alias.end))));
    alias.name = str_trimmed(line_file->arena, name);
    alias.target = str_skip_words(strlist_join(parts, " "), 0);
    return alias;
}

static struct value *aliases_list_aliases(struct call *call)
{
    const struct line_file *line_file = load(call);
    struct value *targets = value_map(call->arena);
    struct alias alias;

    for (size_t i = 0; line_file && i < line_file->lines->count; i = alias.end) {
        alias = read_alias(line_file, i);
        if (alias.name)
            map_set_text(targets, alias.name, alias.target);
    }
    return line_file ? targets : NULL;
}

static struct value *aliases_get_target(struct call *call)
{
    const struct value *targets = aliases_list_aliases(call);
    struct value *target = map_get(targets, call_cstring(call, "alias"));

    return targets && !target ? value_text(call->arena, "") : target;
}

static const char *wanted_target(const struct call *call)
{
    return strlist_join(call_value(call, "target"), ", ");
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

static struct value *aliases_has_target(struct call *call)
{
    const struct value *target = aliases_get_target(call);

    return target ? value_bool(value_truthy(target) && value_is_text(target, wanted_target(call))) : NULL;
}

/* A NULL target removes the alias. */
static struct value *replace_alias(struct call *call, const char *target)
{
    const char *name = call_cstring(call, "alias");
    struct line_file *line_file = load(call);

    if (!line_file || !tool_check_name(call, name))
        return NULL;
    for (size_t i = 0; i < line_file->lines->count;) {
        struct alias alias = read_alias(line_file, i);

        if (!str_is(alias.name, name)) {
            i = alias.end;
            continue;
        }
        line_file_remove(line_file, i, alias.end);
        if (target)
            line_file_insert(line_file, i++,
                             arena_printf(call->arena, "%s: %s%s", name, target, alias.comment));
        target = NULL;
    }
    if (target)
        line_file_append(line_file, arena_printf(call->arena, "%s: %s", name, target));
    return true_or_failure(line_file_save(call, line_file) &&
                           (!line_file_changed(line_file) || !tool_exists(call, "newaliases") ||
                            TOOL_OUTPUT(call, "newaliases")));
}

static struct value *aliases_set_target(struct call *call)
{
    if (!*wanted_target(call))
        return call_refuse(call, "target can not be an empty string");
    return aliases_check(call, call_cstring(call, "alias"), call_value(call, "target"))
               ? replace_alias(call, wanted_target(call))
               : NULL;
}

static struct value *aliases_rm_alias(struct call *call)
{
    return replace_alias(call, NULL);
}

#define NAME REQUIRED("alias", PARAM_CSTRING)
#define TARGET REQUIRED("target", PARAM_LIST)

static const struct function functions[] = {
    {"list_aliases", aliases_list_aliases, NO_PARAMS, "Return each mail alias's target.", "yaml"},
    {"get_target", aliases_get_target, PARAMS(NAME), "Return an alias's target, or ''.", "txt"},
    {"has_target", aliases_has_target, PARAMS(NAME, TARGET), "Return whether an alias has that target.",
     "txt"},
    {"set_target", aliases_set_target, PARAMS(NAME, TARGET), "Set an alias, and run newaliases.", "txt"},
    {"rm_alias", aliases_rm_alias, PARAMS(NAME), "Remove an alias, and run newaliases.", "txt"},
    {0},
};

const struct module exec_aliases = {"aliases", functions};

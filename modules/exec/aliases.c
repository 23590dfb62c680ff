/* Mail aliases: /etc/aliases, or the file that the setting aliases.file names. */
#include "modules/exec/aliases.h"

#include <ctype.h>

#include "system/sheet.h"
#include "system/tool.h"

struct alias {
    const char *name; /* NULL for a line that starts none */
    const char *target;
    const char *comment; /* with the space before it */
    size_t end;          /* an alias goes on over indented lines */
};

static struct sheet *load(struct call *call)
{
    return sheet_load(call->arena, setting_text(call, "aliases.file", "/etc/aliases"), call->err);
}

static struct bytes before_comment(const char *text)
{
    size_t end = 0;

    for (bool quoted = false;
         text[end] && (quoted || text[end] != '#' || (end && !isspace((unsigned char)text[end - 1]))); end++)
        quoted ^= text[end] == '"';
    return bytes_trim_right((struct bytes){text, end});
}

static struct alias read_alias(const struct sheet *sheet, size_t first)
{
    const char *line = sheet_line(sheet, first);
    struct bytes code = before_comment(line);
    struct alias alias = {.comment = line + code.len, .end = first + 1};
    struct bytes name;
    struct bytes target;

    if (!bytes_cut(code, BYTES(":"), &name, &target))
        return alias;

    struct value *parts = WORDS(sheet->arena, arena_copy(sheet->arena, target));

    for (; isblank((unsigned char)*word_at(sheet->lines, alias.end)) && *sheet_code(sheet, alias.end);
         alias.end++)
        list_append(parts, value_string(sheet->arena, before_comment(sheet_line(sheet, alias.end))));
    alias.name = str_trimmed(sheet->arena, name);
    alias.target = words_skip(words_join(parts, " "), 0);
    return alias;
}

static struct value *aliases_list_aliases(struct call *call)
{
    const struct sheet *sheet = load(call);
    struct value *targets = value_map(call->arena);
    struct alias alias;

    for (size_t i = 0; sheet && i < sheet->lines->count; i = alias.end) {
        alias = read_alias(sheet, i);
        if (alias.name)
            map_set_text(targets, alias.name, alias.target);
    }
    return sheet ? targets : NULL;
}

static struct value *aliases_get_target(struct call *call)
{
    const struct value *targets = aliases_list_aliases(call);
    struct value *target = map_get(targets, call_cstring(call, "alias"));

    return targets && !target ? value_text(call->arena, "") : target;
}

static const char *wanted_target(const struct call *call)
{
    return words_join(call_value(call, "target"), ", ");
}

bool aliases_check(struct call *call, const char *name, const struct value *targets)
{
    const char *target = words_join(targets, ", ");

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
    struct sheet *sheet = load(call);

    if (!sheet || !tool_check_name(call, name))
        return NULL;
    for (size_t i = 0; i < sheet->lines->count;) {
        struct alias alias = read_alias(sheet, i);

        if (!str_is(alias.name, name)) {
            i = alias.end;
            continue;
        }
        sheet_remove(sheet, i, alias.end);
        if (target)
            sheet_insert(sheet, i++, arena_printf(call->arena, "%s: %s%s", name, target, alias.comment));
        target = NULL;
    }
    if (target)
        sheet_append(sheet, arena_printf(call->arena, "%s: %s", name, target));
    return true_or_failure(
        sheet_save(call, sheet) &&
        (!sheet_changed(sheet) || !tool_exists(call, "newaliases") || TOOL_OUTPUT(call, "newaliases")));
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

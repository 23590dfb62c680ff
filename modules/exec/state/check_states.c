/*
 * state.check on an SLS file's text. With its Jinja blanked out, a file has the states of every branch. It
 * is then read one ID at a time, since branches repeat IDs, and so that invalid YAML under one ID hides no
 * other.
 */
#include <ctype.h>

#include "common/format/yaml.h"
#include "common/pattern/regex.h"
#include "common/value/strlist.h"
#include "modules/exec/state/inspection.h"

/* The lines of one ID. */
struct id_block {
    const struct inspection *inspection;
    const char *text;
    size_t first_line;
};

static bool is_alone_on_its_line(struct bytes text, struct bytes part)
{
    const char *before = part.data;
    const char *after = part.data + part.len;

    while (before > text.data && (before[-1] == ' ' || before[-1] == '\t'))
        before--;
    return (before == text.data || before[-1] == '\n') && strchr("\n", after[strspn(after, " \t\r")]);
}

/* Each line keeps its number. An expression becomes one word, unless it stands for whole lines. */
static const char *without_jinja(struct call *call, struct bytes text)
{
    static const char pattern[] = "\\{%[-+]?\\s*(?:load_\\w+\\b.*?endload|set\\s+\\w+\\s*-?%\\}.*?endset)\\s*"
                                  "-?%\\}|\\{%.*?%\\}|\\{#.*?#\\}|(\\{\\{.*?\\}\\})";
    struct regex *regex = regex_compile(call->arena, bytes_of(pattern), REGEX_DOTALL, call->err);
    struct buffer out = {0};
    const char *done = text.data;

    for (enum regex_result found = regex_find(regex, text, REGEX_ANYWHERE, call->err); found == REGEX_FOUND;
         found = regex_find_next(regex, call->err)) {
        struct bytes tag = regex_group(regex, 0);

        buffer_add(&out, (struct bytes){done, (size_t)(tag.data - done)});
        if (regex_group(regex, 1).data && !is_alone_on_its_line(text, tag))
            buffer_add_text(&out, COMPUTED);
        buffer_repeat(&out, '\n', bytes_line_at(tag, tag.len) - 1);
        done = tag.data + tag.len;
    }
    buffer_add(&out, bytes_from(text, (size_t)(done - text.data)));
    return buffer_finish(&out, call->arena).data;
}

/* `head` is module.function; or a module, with the function among the items. */
static void inspect_declaration(const struct id_block *block, const char *head, const struct value *items)
{
    struct call *call = block->inspection->call;
    struct value *arguments = value_map(call->arena);
    const char *name = head;

    for (size_t i = 0; value_is(items, VALUE_LIST) && i < items->count; i++) {
        if (items->items[i]->type == VALUE_MAP)
            map_update(arguments, items->items[i]);
        else if (!strchr(name, '.') && value_cstring(items->items[i]))
            name = arena_printf(call->arena, "%s.%s", head, value_cstring(items->items[i]));
    }
    if (strchr(name, '.') && !strstr(name, COMPUTED))
        inspect_state(
            &(struct written_state){block->inspection, name, arguments, block->text, block->first_line});
}

static void inspect_ids(const struct id_block *block, const struct value *ids)
{
    for (size_t i = 0; value_is(ids, VALUE_MAP) && i < ids->count; i++) {
        const struct value *body = ids->entries[i].value;

        if (str_is(map_key_text(ids, i), "extend"))
            inspect_ids(block, body);
        else if (value_cstring(body))
            inspect_declaration(block, value_cstring(body), body);
        for (size_t at = 0;
             body->type == VALUE_MAP && !str_is(map_key_text(ids, i), "extend") && at < body->count; at++) {
            if (body->entries[at].value->type == VALUE_LIST || body->entries[at].value->type == VALUE_NULL)
                inspect_declaration(block, map_key_text(body, at), body->entries[at].value);
        }
    }
}

static void inspect_block(const struct inspection *inspection, struct bytes text, size_t first_line)
{
    struct call *call = inspection->call;
    struct id_block block = {inspection, arena_copy(call->arena, text), first_line};
    size_t line;
    const struct value *ids = yaml_load_located(call->arena, text, &line, call->err);

    if (ids)
        inspect_ids(&block, ids);
    else
        inspection_note(inspection, FINDING_UNCHECKED, first_line,
                        "this state is no YAML until it is rendered");
}

void inspect_states(const struct inspection *inspection)
{
    const char *start = without_jinja(inspection->call, inspection->text);
    size_t first_line = 1;
    size_t line = 1;

    for (const char *at = start; *at; at++) {
        line += *at == '\n';
        if (at[1] && !(*at == '\n' && !isspace((unsigned char)at[1]) && !strchr("#-]}", at[1])))
            continue;
        inspect_block(inspection, (struct bytes){start, (size_t)(at + 1 - start)}, first_line);
        start = at + 1;
        first_line = line;
    }
}

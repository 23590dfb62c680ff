/* file.append and file.prepend: adding the text that a file lacks. */
#include "common/format/diff.h"
#include "modules/states/file/common.h"

static const char *without_spaces(struct arena *arena, struct bytes text)
{
    return strlist_join(strlist_split(arena, arena_copy(arena, text)), "");
}

/* Whether some lines in a row are `wanted`, but for white space. */
static bool has_lines(const struct value *lines, const char *wanted)
{
    for (size_t first = 0; first < lines->count; first++) {
        const char *rest = wanted;

        for (size_t i = first; i < lines->count && str_starts(rest, strlist_at(lines, i)); i++) {
            rest += lines->items[i]->text.len;
            if (!*rest)
                return true;
            if (rest == wanted)
                break;
        }
    }
    return false;
}

static void add_missing(struct edit *edit, bool ignores_spaces, struct buffer *out)
{
    struct arena *arena = edit->call->arena;
    struct value *lines = diff_lines(arena, edit->text);

    for (size_t i = 0; i < lines->count; i++)
        lines->items[i] = value_text(arena, without_spaces(arena, lines->items[i]->text));
    for (size_t i = 0; i < edit->input->count; i++) {
        struct bytes chunk = edit->input->items[i]->text;
        struct bytes bare = edit_without_newline(chunk);

        if (!chunk.len || (!bytes_trim(chunk).len && bytes_ends_with(edit->text, BYTES("\n"))) ||
            (ignores_spaces ? has_lines(lines, without_spaces(arena, chunk))
                            : memmem(edit->text.data, edit->text.len, bare.data, bare.len) != NULL))
            continue;
        edit_end_line(edit, out);
        edit->count += edit_add_lines(edit, out, chunk);
    }
}

static bool append(struct edit *edit, struct buffer *out)
{
    buffer_add(out, edit->text);
    add_missing(edit, call_bool(edit->call, "ignore_whitespace"), out);
    return true;
}

static bool prepend(struct edit *edit, struct buffer *out)
{
    if (!call_bool(edit->call, "header"))
        add_missing(edit, true, out);
    for (size_t i = 0; call_bool(edit->call, "header") && i < edit->input->count; i++)
        edit->count += edit_add_lines(edit, out, edit->input->items[i]->text);
    if (bytes_starts_with(edit->text, buffer_bytes(out)))
        out->len = 0;
    buffer_add(out, edit->text);
    return true;
}

static struct value *add(struct call *call, editor *change, const char *verb)
{
    struct arena *arena = call->arena;
    struct edit edit = {call, path_absolute_argument(call, "name"), change, .creates = true};

    edit.input = edit.path ? arguments_sources(call, edit.path) : NULL;
    if (!edit.input || !arguments_parent(call, edit.path, &PERMS_ANY))
        return NULL;
    if (!edit.input->count && !call_given(call, "text"))
        return call_fail(call, "It needs text, source or sources");
    if (!edit.input->count)
        edit.input = strlist_from(arena, call_value(call, "text"));

    struct value *result = edit_as_state(&edit, "", arena_printf(arena, "Would update %s", edit.path),
                                         arena_printf(arena, "%s already has the text", edit.path));

    if (result && result_has_changes(result) && !call_is_test(call))
        map_set(result, "comment", value_printf(arena, "%s %zu lines", verb, edit.count));
    return result;
}

struct value *file_append(struct call *call)
{
    return add(call, append, "Appended");
}

struct value *file_prepend(struct call *call)
{
    return add(call, prepend, "Prepended");
}

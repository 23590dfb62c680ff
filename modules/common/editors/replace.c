/* file.replace: replaces what a regular expression matches. */
#include "common/value/print.h"
#include "modules/common/editors/editors.h"

static struct bytes with_backslashes_doubled(struct arena *arena, struct bytes text)
{
    struct buffer out = {0};

    for (size_t i = 0; i < text.len; i++)
        buffer_repeat(&out, text.data[i], text.data[i] == '\\' ? 2 : 1);
    return buffer_finish(&out, arena);
}

static bool has_whole_lines(const struct edit *edit, struct bytes lines)
{
    struct buffer text = {0};
    struct buffer wanted = {0};

    buffer_add_char(&text, '\n');
    edit_add_lines(edit, &text, edit->text);
    buffer_add_char(&wanted, '\n');
    edit_add_lines(edit, &wanted, lines);

    bool found = memmem(text.data, text.len, wanted.data, wanted.len) != NULL;

    buffer_free(&text);
    buffer_free(&wanted);
    return found;
}

static bool names_carriage_return(struct bytes text)
{
    return strchr(text.data, '\r') || strstr(text.data, "\\r") || strcasestr(text.data, "\\x0d") ||
           strstr(text.data, "\\015");
}

/* A pattern's `.*` takes the CR of a line's end too. It is put back, unless the pattern asks for it. */
static void add_replaced(const struct edit *edit, struct bytes text, struct buffer *out)
{
    bool restores =
        bytes_has_only_crlf(edit->text) && !names_carriage_return(call_bytes(edit->call, "pattern"));

    for (struct bytes line; restores && memchr(text.data, '\n', text.len);) {
        bytes_cut(text, BYTES("\n"), &line, &text);
        edit_add_lines(edit, out, line);
    }
    buffer_add(out, text);
}

static void add_missing(const struct edit *edit, struct bytes content, struct buffer *out)
{
    bool prepends = call_bool(edit->call, "prepend_if_not_found");

    if (!prepends)
        buffer_add(out, edit->text);
    edit_end_line(edit, out);
    add_replaced(edit, content, out);
    buffer_add_text(out, edit->newline);
    if (prepends)
        buffer_add(out, edit->text);
}

static bool replace(struct edit *edit, struct buffer *out)
{
    struct call *call = edit->call;
    const struct value *given = call_value(call, "repl");
    struct bytes repl = value_is_string(given) ? given->text : bytes_of(value_str(call->arena, given));
    struct bytes missing =
        call_given(call, "not_found_content") ? call_bytes(call, "not_found_content") : repl;
    int additions = call_bool(call, "append_if_not_found") + call_bool(call, "prepend_if_not_found");
    struct regex *regex = edit_compile(call, call_bytes(call, "pattern"), 0);
    enum regex_result found = regex ? regex_find(regex, edit->text, REGEX_ANYWHERE, call->err) : REGEX_FAILED;

    if (additions > 1)
        return error_set(call->err, "append_if_not_found and prepend_if_not_found exclude each other");
    if (found == REGEX_MISSED && additions && missing.len &&
        !(edit->text.len && has_whole_lines(edit, missing)))
        add_missing(edit, missing, out);
    else if (found == REGEX_MISSED)
        buffer_add(out, edit->text);
    if (found != REGEX_FOUND)
        return found == REGEX_MISSED;
    if (call_bool(call, "backslash_literal"))
        repl = with_backslashes_doubled(call->arena, repl);

    const struct value *text =
        regex_replace(call->arena, regex, edit->text, repl, (size_t)call_int(call, "count"), call->err);

    add_replaced(edit, value_content(text), out);
    return text != NULL;
}

struct edit replace_edit(struct call *call, const char *path)
{
    return (struct edit){call, path, replace, .backup = edit_backup_suffix(call),
                         .encoding = call_cstring(call, "encoding")};
}

/* file.comment and file.uncomment. */
#include "common/format/diff.h"
#include "modules/common/editors/editors.h"
#include "system/field.h"

static struct bytes without_indent(struct bytes line)
{
    while (line.len && (line.data[0] == ' ' || line.data[0] == '\t'))
        line = bytes_from(line, 1);
    return line;
}

/* The line without its comment marks. */
static struct bytes unmarked(struct bytes line, struct bytes mark)
{
    while (bytes_starts_with(line, mark))
        line = bytes_from(line, mark.len);
    return line;
}

static bool matches(struct regex *regex, struct bytes line)
{
    return regex_test(regex, edit_without_newline(line), REGEX_AT_START);
}

static bool matches_at_any_indent(struct regex *regex, struct bytes line)
{
    return matches(regex, line) || matches(regex, without_indent(line));
}

static void change_line(struct edit *edit, struct regex *regex, struct bytes line, struct buffer *out)
{
    struct bytes mark = call_bytes(edit->call, "char");
    struct bytes body = without_indent(line);
    bool is_comment = bytes_starts_with(body, mark);
    bool comments = value_truthy(edit->input);
    struct bytes bare = is_comment ? unmarked(body, mark) : line;

    if (is_comment == comments) {
        edit->count += matches_at_any_indent(regex, bare);
    } else if (comments && matches(regex, line)) {
        buffer_add(out, mark);
    } else if (!comments && matches_at_any_indent(regex, bare)) {
        buffer_add(out, bytes_slice(line, 0, line.len - body.len));
        line = bare;
    }
    buffer_add(out, line);
}

static bool change_comments(struct edit *edit, struct buffer *out)
{
    struct call *call = edit->call;
    const struct value *lines = diff_lines(call->arena, edit->text);
    struct regex *regex = regex_compile(call->arena, call_bytes(call, "regex"), 0, call->err);

    if (!call_bool(call, "char"))
        return error_set(call->err, "char must not be empty");
    if (!field_check("char", call_cstring(call, "char"), FIELD_LINE, call->err))
        return false;
    for (size_t i = 0; regex && i < lines->count; i++)
        change_line(edit, regex, lines->items[i]->text, out);
    return regex != NULL;
}

struct edit comment_edit(struct call *call, const char *path, bool comments)
{
    return (struct edit){call, path, change_comments, value_bool(comments), edit_backup_suffix(call)};
}

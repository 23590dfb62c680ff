/* file.blockreplace: replaces the text between two marker lines. */
#include "common/format/diff.h"
#include "modules/common/editors/editors.h"
#include "system/field.h"

static const char *found_in(struct bytes line, struct bytes marker)
{
    return memmem(line.data, line.len, marker.data, marker.len);
}

/* Content that has no last newline, and is not given one, runs into the end marker. */
static void add_content(const struct edit *edit, struct bytes end_line, struct buffer *out)
{
    struct bytes content = edit->input->text;
    bool is_ended = bytes_ends_with(content, BYTES("\n"));
    bool appends =
        call_given(edit->call, "append_newline") ? call_bool(edit->call, "append_newline") : !is_ended;

    edit_add_lines(edit, out, content);
    if (appends && is_ended)
        buffer_add_text(out, edit->newline);
    else if (!appends && !is_ended)
        out->len -= strlen(edit->newline);
    edit_add_lines(edit, out, end_line);
}

static bool replace_blocks(struct edit *edit, const struct value *lines, struct buffer *out)
{
    struct bytes start = call_bytes(edit->call, "marker_start");
    struct bytes end = call_bytes(edit->call, "marker_end");
    bool inside = false;

    for (size_t i = 0; i < lines->count; i++) {
        struct bytes line = lines->items[i]->text;
        const char *closing = inside ? found_in(line, end) : NULL;

        if (closing) {
            add_content(edit, bytes_from(line, (size_t)(closing - line.data)), out);
            edit->count++;
            inside = false;
        } else if (!inside) {
            buffer_add(out, line);
            inside = found_in(line, start) != NULL;
        } else if (found_in(line, start)) {
            break;
        }
    }
    return !inside || error_set(edit->call->err, "The file has marker_start, but no marker_end after it");
}

/* The number of lines that come before a new block. */
static bool place_of_new_block(struct call *call, const struct value *lines, size_t *place)
{
    bool after = call_bool(call, "insert_after_match");
    struct bytes pattern = call_bytes(call, after ? "insert_after_match" : "insert_before_match");

    *place = call_bool(call, "prepend_if_not_found") ? 0 : lines->count;
    if (call_bool(call, "prepend_if_not_found") || call_bool(call, "append_if_not_found"))
        return true;

    struct regex *regex = regex_compile(call->arena, pattern, 0, call->err);

    for (size_t i = 0; regex && pattern.len && i < lines->count; i++) {
        *place = i + after;
        if (regex_test(regex, lines->items[i]->text, REGEX_ANYWHERE))
            return true;
    }
    return regex && error_set(call->err, "The file has no block between these markers. To add one, set "
                                         "append_if_not_found or prepend_if_not_found");
}

/* Text after a marker within the content would lie outside the block, and be added again at each run. */
static bool check_markers(const struct edit *edit)
{
    static const char *const names[] = {"marker_start", "marker_end"};
    struct call *call = edit->call;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!field_check_value(call->arena, names[i], call_value(call, names[i]), FIELD_LINE, call->err))
            return false;
        if (found_in(edit->input->text, call_bytes(call, names[i])))
            return error_set(call->err, "the content cannot be written as it is: it holds %s", names[i]);
    }
    return true;
}

static bool change_block(struct edit *edit, struct buffer *out)
{
    struct call *call = edit->call;
    const struct value *lines = diff_lines(call->arena, edit->text);
    size_t place;

    if (call_bool(call, "append_if_not_found") + call_bool(call, "prepend_if_not_found") +
            call_bool(call, "insert_before_match") + call_bool(call, "insert_after_match") >
        1)
        return error_set(call->err, "append_if_not_found, prepend_if_not_found, insert_before_match and "
                                    "insert_after_match exclude each other");
    if (!call_bool(call, "marker_start") || !call_bool(call, "marker_end"))
        return error_set(call->err, "marker_start and marker_end must not be empty");
    if (!check_markers(edit) || !replace_blocks(edit, lines, out))
        return false;
    if (edit->count)
        return true;
    if (!place_of_new_block(call, lines, &place))
        return false;
    out->len = 0;
    for (size_t i = 0; i < place; i++)
        buffer_add(out, lines->items[i]->text);

    struct bytes rest = bytes_from(edit->text, out->len);

    edit_end_line(edit, out);
    edit_add_lines(edit, out, call_bytes(call, "marker_start"));
    add_content(edit, call_bytes(call, "marker_end"), out);
    buffer_add(out, rest);
    return true;
}

struct edit block_edit(struct call *call, const char *path, const struct value *content)
{
    return (struct edit){call, path, change_block, content, edit_backup_suffix(call), .trusts_bom = true};
}

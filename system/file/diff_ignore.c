#include "system/file/diff_ignore.h"

#include "common/base/file.h"
#include "common/format/diff.h"
#include "system/file/edit.h"

struct diff_ignore diff_ignore_arguments(const struct call *call)
{
    bool ignores_whitespace = call_bool(call, "ignore_whitespace");
    const struct value *marks = call_given(call, "ignore_comment_characters");

    return (struct diff_ignore){call_bool(call, "ignore_ordering") || ignores_whitespace ||
                                    value_truthy(marks),
                                ignores_whitespace, marks};
}

/* Sorted, and without what is ignored. NULL for what cannot be read as text. */
static const struct value *significant_lines(struct arena *arena, const struct diff_ignore *ignore,
                                             struct content content)
{
    struct value *kept = value_list(arena);
    struct error ignored;

    if (content_is_large(content) ||
        (content.path && !file_read(arena, content.path, &content.bytes, &ignored)) ||
        content_is_binary(content.bytes))
        return NULL;

    const struct value *lines = diff_lines(arena, content.bytes);

    for (size_t i = 0; i < lines->count; i++) {
        struct bytes line = lines->items[i]->text;
        struct bytes comment;

        for (size_t j = 0; ignore->comment_marks && j < ignore->comment_marks->count; j++)
            bytes_cut(line, bytes_of(strlist_at(ignore->comment_marks, j)), &line, &comment);
        if (ignore->ignores_whitespace)
            line = bytes_trim(line);
        if (line.len)
            list_append(kept, value_bytes(arena, edit_without_newline(line)));
    }
    list_sort(kept);
    return kept;
}

bool diff_ignore_covers(struct arena *arena, const struct diff_ignore *ignore, struct content old,
                        struct content new)
{
    const struct value *before = ignore->ignores_order ? significant_lines(arena, ignore, old) : NULL;
    const struct value *after = before ? significant_lines(arena, ignore, new) : NULL;

    return after && value_equal(before, after);
}

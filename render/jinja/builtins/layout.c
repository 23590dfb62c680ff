/* Filters that lay out lines. */
#include "render/jinja/builtins/tables.h"

#include "common/base/utf8.h"
#include "render/jinja/join.h"
#include "render/jinja/number.h"
#include "render/jinja/text.h"

struct wrap_options {
    size_t width;
    bool breaks_long_words;
    bool breaks_on_hyphens;
};

static struct value *filter_indent(const struct use *use)
{
    const struct value *indent = use_value(use, "width");
    struct bytes rest = use->subject->text;
    struct bytes line;
    struct buffer out = {0};

    if (number_is_whole(indent))
        indent = join_repeated(use->render, value_text(use->arena, " "), number_clamped(indent));
    if (!value_is(indent, VALUE_TEXT))
        return indent ? use_fail(use, "width must be an integer or text") : NULL;
    /* With one more line end, a last empty line counts. */
    buffer_add(&out, rest);
    buffer_add_char(&out, '\n');
    rest = buffer_finish(&out, use->arena);
    for (bool first = true; utf8_take_line(&rest, &line); first = false) {
        if (!render_has_room(use->render, out.len, 2)) {
            buffer_free(&out);
            return NULL;
        }
        if (!first)
            buffer_add_char(&out, '\n');
        if (first ? use_flag(use, "first") : line.len || use_flag(use, "blank"))
            buffer_add(&out, indent->text);
        buffer_add(&out, line);
    }
    return text_finish_like(use->render, use->subject, &out);
}

static struct value *filter_truncate(const struct use *use)
{
    int64_t length = use_int(use, "length");
    int64_t ending = (int64_t)text_length(use_value(use, "end"));
    struct bytes text = use->subject->text;
    struct buffer out = {0};

    if (length < ending || use_int(use, "leeway") < 0)
        return use_fail(use, "length must hold the ending, and leeway must not be negative");
    if ((int64_t)utf8_length(text) - length <= use_int(use, "leeway"))
        return use->subject;
    text.len = text_offset(text, (size_t)(length - ending));

    const char *space = use_flag(use, "killwords") ? NULL : memrchr(text.data, ' ', text.len);

    buffer_add(&out, bytes_slice(text, 0, space ? (size_t)(space - text.data) : text.len));
    buffer_add(&out, use_text(use, "end"));
    return text_finish_like(use->render, use->subject, &out);
}

static bool is_blank_at(struct bytes text, size_t position)
{
    return text.data[position] == ' ' || text.data[position] == '\t';
}

static bool is_letter_at(struct bytes text, size_t position)
{
    unsigned char byte = position < text.len ? (unsigned char)text.data[position] : 0;

    return byte >= 0x80 || byte == '_' || text_is_alpha(byte);
}

static bool is_hyphen_at(struct bytes text, size_t position)
{
    return position < text.len && text.data[position] == '-';
}

/* As Python's textwrap, which wants two letters on each side, though a hyphen may lie between them. */
static bool may_break_before(struct bytes line, size_t at)
{
    return is_hyphen_at(line, at - 1) && is_letter_at(line, at - 2) &&
           is_letter_at(line, at - 3 - is_hyphen_at(line, at - 3)) && is_letter_at(line, at) &&
           is_letter_at(line, at + 1 + is_hyphen_at(line, at + 1));
}

/* The word or the run of blanks at `start`. */
static struct bytes chunk_at(const struct wrap_options *wrapping, struct bytes line, size_t start)
{
    size_t end = start + 1;

    while (end < line.len && is_blank_at(line, end) == is_blank_at(line, start) &&
           !(wrapping->breaks_on_hyphens && may_break_before(line, end)))
        end++;
    return bytes_slice(line, start, end);
}

/* How much of a chunk that fits on no line goes into the `room` that is left on this one. */
static size_t long_word_part(const struct wrap_options *wrapping, struct bytes chunk, size_t room)
{
    if (!wrapping->breaks_long_words)
        return room == wrapping->width ? chunk.len : 0;

    size_t len = text_offset(chunk, room);
    const char *hyphen = wrapping->breaks_on_hyphens ? memrchr(chunk.data, '-', len) : NULL;

    return hyphen && hyphen > chunk.data + strspn(chunk.data, "-") ? (size_t)(hyphen - chunk.data) + 1 : len;
}

/* Where the line that starts at `start` ends. `*kept` is the same, less a last chunk of blanks. */
static size_t wrap_once(const struct wrap_options *wrapping, struct bytes line, size_t start, size_t *kept)
{
    size_t room = wrapping->width;
    size_t end = start;

    for (bool full = false; end < line.len && !full;) {
        struct bytes chunk = chunk_at(wrapping, line, end);
        size_t length = utf8_length(chunk);

        full = length > room;
        if (full && length <= wrapping->width)
            break;
        chunk.len = full ? long_word_part(wrapping, chunk, room) : chunk.len;
        if (chunk.len || wrapping->breaks_long_words)
            *kept = chunk.len && !is_blank_at(line, end) ? end + chunk.len : end;
        end += chunk.len;
        room -= full ? 0 : length;
    }
    return end;
}

static void wrap_line(const struct wrap_options *wrapping, struct bytes line, struct value *lines)
{
    size_t before = lines->count;

    for (size_t start = 0; start < line.len;) {
        if (lines->count > before && is_blank_at(line, start))
            start += chunk_at(wrapping, line, start).len;

        size_t kept = start;
        size_t end = wrap_once(wrapping, line, start, &kept);

        if (kept > start)
            list_append(lines, value_string(lines->arena, bytes_slice(line, start, kept)));
        start = end;
    }
    if (lines->count == before)
        list_append_text(lines, "");
}

static struct value *filter_wordwrap(const struct use *use)
{
    const struct wrap_options wrapping = {(size_t)use_int(use, "width"), use_flag(use, "break_long_words"),
                                          use_flag(use, "break_on_hyphens")};
    const struct value *separator = use_value(use, "wrapstring");
    struct value *lines = value_list(use->arena);
    struct bytes rest = use->subject->text;
    struct bytes line;

    if (use_int(use, "width") <= 0)
        return use_fail(use, "width must be positive");
    while (utf8_take_line(&rest, &line))
        wrap_line(&wrapping, line, lines);
    return lists_join(use->render, lines,
                      value_is_none(separator) ? use->render->syntax.newline_sequence : separator->text);
}

const struct builtin layout_filters[] = {
    {"indent", filter_indent, TAKES_TEXT,
     WITH({"width", TAKES_DEFINED, OR_INT(4)}, FLAG("first"), FLAG("blank"))},
    {"truncate", filter_truncate, TAKES_TEXT,
     WITH({"length", TAKES_INT, OR_INT(255)}, FLAG("killwords"), {"end", TAKES_TEXT, OR_TEXT("...")},
          {"leeway", TAKES_INT, OR_INT(5)})},
    {"wordwrap", filter_wordwrap, TAKES_TEXT,
     WITH({"width", TAKES_INT, OR_INT(79)}, {"break_long_words", TAKES_FLAG, OR_BOOL(true)},
          {"wrapstring", TAKES_TEXT, OR_NONE}, {"break_on_hyphens", TAKES_FLAG, OR_BOOL(true)})},
    {0},
};

#include "render/excerpt.h"

#include <ctype.h>
#include <stdio.h>

#include "common/base/redact.h"
#include "common/base/utf8.h"

enum {
    LINES_AROUND = 3,
    WIDEST_LINE = 160,
};

void excerpt_note(struct error *err, const char *format, ...)
{
    size_t len = strlen(err->text);
    va_list arguments;

    if (len + 1 == sizeof err->text)
        return;
    err->text[len++] = '\n';
    va_start(arguments, format);
    vsnprintf(err->text + len, sizeof err->text - len, format, arguments);
    va_end(arguments);
}

/* The start of a line, up to a whole character. */
static struct bytes showable(struct bytes line)
{
    uint32_t code_point;
    size_t len = 0;
    size_t step;

    while (len < WIDEST_LINE && (step = utf8_decode(bytes_from(line, len), &code_point)))
        len += step;
    return bytes_trim_right(bytes_slice(line, 0, len));
}

/* The indent, the dashes of lists, and a plain key with its colon. */
static size_t layout_length(struct bytes line)
{
    size_t start = 0;
    size_t end;

    while (start < line.len &&
           (isblank((unsigned char)line.data[start]) ||
            (line.data[start] == '-' && (start + 1 == line.len || line.data[start + 1] == ' '))))
        start++;
    for (end = start;
         end < line.len && (isalnum((unsigned char)line.data[end]) || strchr("_.-/", line.data[end]));)
        end++;
    if (end == line.len || line.data[end] != ':')
        return start;
    return end + 1 == line.len ? line.len : line.data[end + 1] == ' ' ? end + 2 : start;
}

/*
 * Jinja's names tell what is wrong, and are no secret. Its strings may be, and show only where the error
 * lies.
 */
static size_t pillar_length(struct bytes line, bool is_at_fault)
{
    size_t len = layout_length(line);
    struct bytes rest = bytes_from(line, len);
    struct bytes key = bytes_slice(line, 0, len > strlen(": ") ? len - strlen(": ") : 0);
    bool shows_strings = is_at_fault && !is_named_like_a_secret(key) && bytes_starts_with(rest, BYTES("{{ "));

    if (!bytes_starts_with(rest, BYTES("{{ ")) && !bytes_starts_with(rest, BYTES("{% ")) &&
        !bytes_starts_with(rest, BYTES("{%- ")))
        return len;
    for (; len < line.len && (shows_strings || !strchr("'\"", line.data[len])); len++) {
        if (line.data[len] == '}')
            return len + 1 + (len + 1 < line.len && line.data[len + 1] == '}');
    }
    return len;
}

/* As many of its words as stand in the saved file too. */
static size_t saved_length(struct bytes line, struct bytes saved)
{
    size_t indent = line.len - bytes_trim(line).len;
    size_t least = layout_length(line);

    for (size_t len = line.len; len > least; len--) {
        if ((len == line.len || line.data[len - 1] == ' ') &&
            memmem(saved.data, saved.len, line.data + indent, len - indent))
            return len;
    }
    return least;
}

static void add_line(struct error *err, const struct render_source *source, const struct excerpt *excerpt,
                     size_t number, struct bytes line)
{
    struct buffer redacted = {0};

    if (redact_urls(&redacted, line))
        line = buffer_bytes(&redacted);
    line = showable(line);

    size_t len = source->host->compiling_pillar ? pillar_length(line, number == excerpt->line)
                                                : saved_length(line, excerpt->saved);

    excerpt_note(err, "%c %4zu |%s%.*s%s", number == excerpt->line ? '>' : ' ', number, line.len ? " " : "",
                 (int)len, line.data, len < line.len ? REDACTED : "");
    buffer_free(&redacted);
}

void excerpt_locate(struct error *err, const struct render_source *source, struct excerpt excerpt)
{
    struct bytes text = excerpt.text;

    error_format_prefix(err, "%s, line %zu", excerpt.name, excerpt.line);
    err->code = 0;
    for (size_t number = 1; text.len && number <= excerpt.line + LINES_AROUND; number++) {
        struct bytes line;

        if (!bytes_cut(text, BYTES("\n"), &line, &text))
            text.len = 0;
        if (number + LINES_AROUND >= excerpt.line)
            add_line(err, source, &excerpt, number, line);
    }
}

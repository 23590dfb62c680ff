#include "render/excerpt.h"

#include <stdio.h>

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

void excerpt_locate(struct error *err, const char *name, struct bytes text, size_t line)
{
    error_format_prefix(err, "%s, line %zu", name, line);
    err->code = 0;
    for (size_t number = 1; text.len && number <= line + LINES_AROUND; number++) {
        struct bytes shown;

        if (!bytes_cut(text, BYTES("\n"), &shown, &text))
            text.len = 0;
        shown = showable(shown);
        if (number + LINES_AROUND >= line)
            excerpt_note(err, "%c %4zu |%s%.*s", number == line ? '>' : ' ', number, shown.len ? " " : "",
                         BYTES_ARGS(shown));
    }
}

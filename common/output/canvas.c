#include "common/output/canvas.h"

#include "common/base/utf8.h"
#include "common/format/yaml.h"
#include "common/value/print.h"

enum {
    PIECE = 1 << 20,
};

static bool is_control(uint32_t point)
{
    return (point < ' ' && point != '\n' && point != '\t') || (point >= 0x7f && point < 0xa0);
}

/*
 * White space at the end may yet be trimmed, so it stays, with the byte before it. Past PRINT_MAX_BYTES all
 * stays, so that print_within_limits still ends a runaway.
 */
static void drain(struct canvas_sink *sink)
{
    struct buffer *buffer = sink->buffer;

    if (buffer->len < PIECE + 2 * sink->held || sink->written > PRINT_MAX_BYTES)
        return;

    size_t solid = bytes_trim_right(buffer_bytes(buffer)).len;
    size_t ready = solid ? solid - 1 : 0;

    sink->write(sink->context, (struct bytes){buffer->data, ready});
    buffer_drop_front(buffer, ready);
    sink->written += ready;
    sink->held = buffer->len;
}

void canvas_add(struct canvas *canvas, struct bytes drawn)
{
    if (!canvas->sink || canvas->sink->buffer != canvas->out) {
        buffer_add(canvas->out, drawn);
        return;
    }
    for (size_t at = 0; at < drawn.len; at += PIECE) {
        buffer_add(canvas->out, bytes_slice(drawn, at, at + PIECE));
        drain(canvas->sink);
    }
}

void canvas_text(struct canvas *canvas, struct bytes text)
{
    if (!canvas->style->terminal) {
        canvas_add(canvas, text);
        return;
    }
    while (text.len) {
        uint32_t point;
        size_t len = utf8_decode(text, &point);

        canvas_add(canvas, len && !is_control(point) ? bytes_slice(text, 0, len) : BYTES("?"));
        text = bytes_from(text, len ? len : 1);
    }
}

static void set_color(struct canvas *canvas, const char *color)
{
    if (canvas->style->color)
        buffer_printf(canvas->out, "\x1b[%sm", color);
}

void canvas_line(struct canvas *canvas, size_t indent, const char *color, struct bytes text,
                 const char *suffix)
{
    struct bytes part;

    buffer_repeat(canvas->out, ' ', indent);
    set_color(canvas, color);
    while (bytes_cut(text, BYTES("\x1b"), &part, &text)) {
        canvas_text(canvas, part);
        buffer_add_char(canvas->out, '?');
    }
    canvas_text(canvas, part);
    set_color(canvas, "0;0");
    buffer_add_text(canvas->out, suffix);
    buffer_add_char(canvas->out, '\n');
}

struct bytes canvas_str(struct canvas *canvas, const struct value *value)
{
    return value_is(value, VALUE_TEXT) ? value->text : bytes_of(value_repr(canvas->scratch, value));
}

bool canvas_indent(struct canvas *canvas, int fallback, int *indent)
{
    const char *given = canvas->style->indent;
    const struct value *number =
        given ? yaml_plain_scalar(canvas->scratch, bytes_of(given)) : value_int(canvas->scratch, fallback);

    if (number->type != VALUE_INT || number->integer > PRINT_MAX_INDENT)
        return error_set(canvas->err, "the indent must be a whole number up to %d, not '%s'",
                         PRINT_MAX_INDENT, given);
    *indent = number->integer < 0 ? -1 : (int)number->integer;
    return true;
}

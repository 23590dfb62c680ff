/* The `pprint` outputter: Python's notation, broken over lines where it passes 80 columns. */
#include "common/base/utf8.h"
#include "common/output/canvas.h"
#include "common/value/print.h"

enum {
    WIDTH = 80,
};

struct pprint_position {
    size_t column;
    size_t closers; /* columns needed after the value, on its last line */
    size_t step;    /* the indent of a level */
};

static void sort_keys(struct arena *arena, struct value *value)
{
    if (value->type == VALUE_MAP)
        *value = *map_sorted(arena, value);
    for (size_t i = 0; (value->type == VALUE_LIST || value->type == VALUE_MAP) && i < value->count; i++)
        sort_keys(arena, value->type == VALUE_MAP ? value->entries[i].value : value->items[i]);
}

static bool fits(const struct value *value, size_t used)
{
    struct buffer shown = {0};

    print_repr(&shown, value);

    size_t width = utf8_length(buffer_bytes(&shown));

    buffer_free(&shown);
    return used + width <= WIDTH;
}

static struct value text_view(struct bytes text)
{
    return (struct value){.type = VALUE_TEXT, .text = text};
}

/* Past a word and the space that follows it. */
static size_t after_word(struct bytes line, size_t at)
{
    bool in_space = false;
    uint32_t point;

    for (size_t len; (len = utf8_decode(bytes_from(line, at), &point)); at += len) {
        if (in_space && !utf8_is_space(point))
            break;
        in_space = utf8_is_space(point);
    }
    return at;
}

/* Adds to `pieces` as many whole words at a time as fit. */
static void break_line(struct value *pieces, struct bytes line, size_t column, size_t closers)
{
    while (line.len) {
        size_t end = after_word(line, 0);

        while (end < line.len) {
            struct value longer = text_view(bytes_slice(line, 0, after_word(line, end)));

            if (!fits(&longer, column + (longer.text.len == line.len ? closers : 0)))
                break;
            end = longer.text.len;
        }
        list_append(pieces, value_string(pieces->arena, bytes_slice(line, 0, end)));
        line = bytes_from(line, end);
    }
}

static void start_line(struct buffer *out, size_t column)
{
    buffer_add_char(out, '\n');
    buffer_repeat(out, ' ', column);
}

/* As adjacent literals, which need round brackets when they stand alone. */
static void draw_text(struct canvas *canvas, struct bytes text, struct pprint_position place)
{
    struct value *pieces = value_list(canvas->scratch);
    bool alone = !place.closers;
    struct bytes line;

    for (size_t left = text.len; utf8_take_line(&text, &line); left = text.len) {
        line.len = left - text.len; /* with its ending */
        break_line(pieces, line, place.column + alone, text.len ? 0 : place.closers + alone);
    }
    buffer_repeat(canvas->out, '(', alone && pieces->count > 1);
    for (size_t i = 0; i < pieces->count; i++) {
        if (i)
            start_line(canvas->out, place.column + alone);
        print_repr(canvas->out, pieces->items[i]);
    }
    buffer_repeat(canvas->out, ')', alone && pieces->count > 1);
}

static void draw(struct canvas *canvas, const struct value *value, struct pprint_position place);

static void draw_members(struct canvas *canvas, const struct value *container, struct pprint_position place)
{
    bool is_map = container->type == VALUE_MAP;

    buffer_add_char(canvas->out, is_map ? '{' : '[');
    buffer_repeat(canvas->out, ' ', place.step ? place.step - 1 : 0);
    for (size_t i = 0; i < container->count; i++) {
        bool last = i + 1 == container->count;
        struct pprint_position inner = {place.column + place.step, last ? place.closers + 1 : 1, place.step};

        if (i)
            start_line(canvas->out, inner.column);
        if (is_map) {
            const char *key = value_repr(canvas->scratch, container->entries[i].key);

            buffer_printf(canvas->out, "%s: ", key);
            inner.column += utf8_length(bytes_of(key)) + strlen(": ");
        }
        draw(canvas, is_map ? container->entries[i].value : container->items[i], inner);
        buffer_repeat(canvas->out, ',', !last);
    }
    buffer_add_char(canvas->out, is_map ? '}' : ']');
}

static void draw(struct canvas *canvas, const struct value *value, struct pprint_position place)
{
    bool breakable = value->type == VALUE_TEXT || value->type == VALUE_LIST || value->type == VALUE_MAP;

    if (!breakable || !value_truthy(value) || fits(value, place.column + place.closers))
        print_repr(canvas->out, value);
    else if (value->type == VALUE_TEXT)
        draw_text(canvas, value->text, place);
    else
        draw_members(canvas, value, place);
}

/* repr() has escaped every control character, so this writes past canvas_text. */
bool draw_pprint(struct canvas *canvas, const struct value *data)
{
    struct value *copy = value_copy(canvas->scratch, data); /* which also bounds the depth */
    int step;

    if (!canvas_indent(canvas, 1, &step))
        return false;
    sort_keys(canvas->scratch, copy);
    draw(canvas, copy, (struct pprint_position){.step = step < 0 ? 1 : (size_t)step});
    return true;
}

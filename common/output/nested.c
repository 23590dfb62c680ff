/* The default outputter: one scalar a line, indented by its depth. */
#include "common/base/utf8.h"
#include "common/output/canvas.h"
#include "common/value/print.h"

struct nested_position {
    size_t indent;
    size_t depth;
    bool bullet;
};

static bool draw(struct canvas *canvas, const struct value *value, struct nested_position place);

static const char *unless_failed(const struct canvas *canvas, const char *color)
{
    return canvas->style->retcode ? COLOR_RED : color;
}

static void draw_lines(struct canvas *canvas, struct bytes text, const char *color,
                       struct nested_position place)
{
    struct buffer shown = {0};
    struct bytes line;

    for (const char *prefix = "- "; utf8_take_line(&text, &line); prefix = "  ") {
        if (place.bullet) {
            shown.len = 0;
            buffer_add_text(&shown, prefix);
            buffer_add(&shown, line);
            line = buffer_bytes(&shown);
        }
        canvas_line(canvas, place.indent, color, line, "");
    }
    buffer_free(&shown);
}

static bool draw_list(struct canvas *canvas, const struct value *list, struct nested_position place)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct value *item = list->items[i];
        struct nested_position inner = {place.indent, place.depth + 1, .bullet = true};

        if (item->type == VALUE_LIST || item->type == VALUE_MAP) {
            canvas_line(canvas, place.indent, unless_failed(canvas, COLOR_GREEN), BYTES("|_"), "");
            inner.indent += 2;
        }
        if (!draw(canvas, item, inner))
            return false;
    }
    return true;
}

static bool draw_map(struct canvas *canvas, const struct value *map, struct nested_position place)
{
    const char *color = unless_failed(canvas, COLOR_CYAN);

    if (place.indent)
        canvas_line(canvas, place.indent, color, BYTES("----------"), "");
    map = map_sorted(canvas->scratch, map);
    for (size_t i = 0; i < map->count; i++) {
        canvas_line(canvas, place.indent, color, canvas_str(canvas, map->entries[i].key), ":");
        if (!draw(canvas, map->entries[i].value, (struct nested_position){place.indent + 4, place.depth + 1}))
            return false;
    }
    return true;
}

static bool draw(struct canvas *canvas, const struct value *value, struct nested_position place)
{
    if (value->type == VALUE_LIST || value->type == VALUE_MAP) {
        if (!print_within_limits(canvas->out, place.depth, canvas->err))
            return false;
        return value->type == VALUE_LIST ? draw_list(canvas, value, place) : draw_map(canvas, value, place);
    }
    if (!value_is_string(value))
        draw_lines(canvas, canvas_str(canvas, value), COLOR_LIGHT_YELLOW, place);
    else
        draw_lines(canvas, utf8_valid(value->text) ? value->text : canvas_str(canvas, value), COLOR_GREEN,
                   place);
    return true;
}

bool draw_nested_at(struct canvas *canvas, const struct value *data, size_t indent)
{
    return draw(canvas, data, (struct nested_position){indent});
}

bool draw_nested(struct canvas *canvas, const struct value *data)
{
    return draw_nested_at(canvas, data, 0);
}

/* The `table` outputter. A table is a list of rows, a row a list of cells, and a cell a list of lines. */
#include <ctype.h>

#include "common/base/utf8.h"
#include "common/output/canvas.h"
#include "common/value/print.h"

enum {
    CELL_WIDTH = 50,
};

/* Breaks at spaces, so a long word stays whole. */
static void wrap_line(struct value *cell, struct bytes text)
{
    struct bytes line;
    struct bytes rest;
    bool more = bytes_cut(text, BYTES(" "), &line, &rest);

    while (more) {
        struct bytes word;

        more = bytes_cut(rest, BYTES(" "), &word, &rest);
        if (utf8_length(line) + utf8_length(word) < CELL_WIDTH) {
            line.len += 1 + word.len;
        } else {
            list_append(cell, value_string(cell->arena, line));
            line = word;
        }
    }
    list_append(cell, value_string(cell->arena, line));
}

static void add_cell(struct value *row, struct bytes text)
{
    struct value *cell = value_list(row->arena);

    for (bool more = true; more;) {
        struct bytes line;

        more = bytes_cut(text, BYTES("\n"), &line, &text);
        wrap_line(cell, line);
    }
    list_append(row, cell);
}

/* load_average becomes Load Average. */
static struct bytes heading(struct canvas *canvas, const struct value *key)
{
    char *text = arena_copy(canvas->scratch, canvas_str(canvas, key));
    bool in_word = false;

    for (char *at = text; *at; at++) {
        unsigned char character = (unsigned char)*at;

        *at = character == '_' ? ' ' : (char)(in_word ? tolower(character) : toupper(character));
        in_word = isalpha(character) || character >= 0x80;
    }
    return bytes_of(text);
}

static void add_records(struct canvas *canvas, struct value *table, const struct value *records)
{
    struct value *columns = value_map(canvas->scratch);

    for (size_t i = 0; i < records->count; i++)
        map_update(columns, records->items[i]);
    columns = map_sorted(canvas->scratch, columns);
    for (size_t i = 0; i <= records->count; i++) {
        struct value *row = value_list(canvas->scratch);

        for (size_t column = 0; column < columns->count; column++) {
            const struct value *key = columns->entries[column].key;
            const struct value *field = i ? map_find(records->items[i - 1], key) : NULL;

            add_cell(row, !i ? heading(canvas, key) : field ? canvas_str(canvas, field) : BYTES(""));
        }
        list_append(table, row);
    }
}

static void add_plain_rows(struct canvas *canvas, struct value *table, const struct value *items)
{
    for (size_t i = 0; i < items->count; i++) {
        const struct value *item = items->items[i];
        bool several = item->type == VALUE_LIST;
        struct value *row = value_list(canvas->scratch);

        for (size_t column = 0; column < (several ? item->count : 1); column++)
            add_cell(row, canvas_str(canvas, several ? item->items[column] : item));
        list_append(table, row);
    }
}

static struct bytes cell_line(const struct value *row, size_t column, size_t line)
{
    const struct value *cell = column < row->count ? row->items[column] : NULL;

    return cell && line < cell->count ? cell->items[line]->text : BYTES("");
}

/* The most items that any list in `lists` has. */
static size_t longest(const struct value *lists)
{
    size_t most = 0;

    for (size_t i = 0; i < lists->count; i++)
        most = lists->items[i]->count > most ? lists->items[i]->count : most;
    return most;
}

static void widen(size_t *widths, const struct value *row)
{
    for (size_t column = 0; column < row->count; column++) {
        for (size_t line = 0; line < row->items[column]->count; line++) {
            size_t width = utf8_length(cell_line(row, column, line));

            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
}

static void add_centered(struct buffer *out, struct bytes text, size_t width)
{
    size_t margin = width - utf8_length(text);
    size_t left = margin / 2 + (margin & width & 1); /* where Python's str.center puts the odd space */

    buffer_repeat(out, ' ', left + 1);
    buffer_add(out, text);
    buffer_repeat(out, ' ', margin - left + 1);
    buffer_add_char(out, '|');
}

static void draw_grid(struct canvas *canvas, const struct value *table, size_t indent)
{
    size_t columns = longest(table);
    size_t *widths = arena_array(canvas->scratch, columns, sizeof *widths);
    struct buffer rule = {0};
    struct buffer shown = {0};

    for (size_t i = 0; i < table->count; i++)
        widen(widths, table->items[i]);
    for (size_t column = 0; column < columns; column++)
        buffer_repeat(&rule, '-', widths[column] + strlen(" | ") + !column);
    canvas_line(canvas, indent, COLOR_LIGHT_GRAY, buffer_bytes(&rule), "");
    for (size_t i = 0; i < table->count; i++) {
        size_t height = longest(table->items[i]);

        for (size_t line = 0; line < height; line++) {
            shown.len = 0;
            buffer_add_char(&shown, '|');
            for (size_t column = 0; column < columns; column++)
                add_centered(&shown, cell_line(table->items[i], column, line), widths[column]);
            canvas_line(canvas, indent, COLOR_WHITE, buffer_bytes(&shown), "");
        }
        canvas_line(canvas, indent, COLOR_LIGHT_GRAY, buffer_bytes(&rule), "");
    }
    buffer_free(&rule);
    buffer_free(&shown);
}

static void draw_rows(struct canvas *canvas, const struct value *items, size_t indent)
{
    struct value *table = value_list(canvas->scratch);
    size_t records = 0;

    for (size_t i = 0; i < items->count; i++)
        records += items->items[i]->type == VALUE_MAP;
    if (records == items->count)
        add_records(canvas, table, items);
    else
        add_plain_rows(canvas, table, items);
    if (longest(table))
        draw_grid(canvas, table, indent);
}

/* Keys are headings, lists are tables, and other values are not shown. */
static bool draw(struct canvas *canvas, const struct value *data, size_t depth)
{
    if (data->type == VALUE_LIST)
        draw_rows(canvas, data, 4 * (depth ? depth : 1));
    if (data->type != VALUE_MAP)
        return true;
    if (!print_within_limits(canvas->out, depth, canvas->err))
        return false;
    data = map_sorted(canvas->scratch, data);
    for (size_t i = 0; i < data->count; i++) {
        canvas_line(canvas, 4 * depth, COLOR_DARK_GRAY, canvas_str(canvas, data->entries[i].key), ":");
        canvas_line(canvas, 4 * depth, COLOR_DARK_GRAY, BYTES("----------"), "");
        if (!draw(canvas, data->entries[i].value, depth + 1))
            return false;
    }
    return true;
}

bool draw_table(struct canvas *canvas, const struct value *data)
{
    return data->type == VALUE_LIST || data->type == VALUE_MAP ? draw(canvas, data, 0)
                                                               : draw_nested(canvas, data);
}

/* Filters that query data, or read the answer to a query. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/jmespath/query.h"
#include "render/jinja/number.h"

static struct value *filter_json_query(const struct use *use)
{
    const struct jmespath_query *query = query_parse(use->render, use_text(use, "expr"));
    struct value *result = query ? query_run(use->render, query, use->subject) : NULL;

    if (!result)
        error_format_prefix(use->render->err, "%s", use->builtin->name);
    return result;
}

/* Of a line such as "| a | b |". */
static struct value *cells_of(struct arena *arena, struct bytes line)
{
    struct value *cells = value_list(arena);
    struct bytes cell;

    bytes_cut(line, BYTES("|"), &cell, &line);
    while (bytes_cut(line, BYTES("|"), &cell, &line))
        list_append(cells, value_string(arena, bytes_trim(cell)));
    return cells;
}

static bool add_row(const struct use *use, struct value *rows, const struct value *titles,
                    const struct value *cells)
{
    struct value *row = value_map(use->arena);

    if (cells->count != titles->count)
        return error_set(use->render->err, "it has %u cells under %u titles", cells->count, titles->count);
    for (size_t i = 0; i < titles->count; i++) {
        const struct value *number = number_parse(use->arena, cells->items[i]->text);

        map_put(row, titles->items[i], number ? number : cells->items[i]);
    }

    const struct value *name = map_get_bytes(row, use_text(use, "key"));

    if (!name)
        return error_set(use->render->err, "it has no column '%.*s'", BYTES_ARGS(use_text(use, "key")));
    map_put(rows, name, row);
    return render_step(use->render);
}

/* The lines of a table as the mysql command draws it become its rows, by the column `key`. */
static struct value *filter_mysql_to_dict(const struct use *use)
{
    struct value *rows = value_map(use->arena);
    const struct value *titles = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count; i++) {
        struct bytes line = value_content(use->subject->items[i]);

        if (!value_is_string(use->subject->items[i]))
            return use_fail(use, "line %zu is not text", i + 1);
        if (!line.len || line.data[0] == '+')
            continue;
        if (!titles->count) {
            titles = cells_of(use->arena, line);
        } else if (!add_row(use, rows, titles, cells_of(use->arena, line))) {
            error_format_prefix(use->render->err, "%s: line %zu", use->builtin->name, i + 1);
            return NULL;
        }
    }
    return rows;
}

const struct builtin query_filters[] = {
    {"json_query", filter_json_query, TAKES_DATA, WITH({"expr", TAKES_TEXT})},
    {"mysql_to_dict", filter_mysql_to_dict, TAKES_ITEMS, WITH({"key", TAKES_TEXT})},
    {0},
};

/* The `key` outputter: minions' keys under the state they are in. */
#include "common/output/canvas.h"

static const struct key_section {
    const char *name;
    const char *title;
    const char *title_color;
    const char *color;
} sections[] = {
    {"local", "Local Keys:", COLOR_LIGHT_MAGENTA, COLOR_MAGENTA},
    {"minions", "Accepted Keys:", COLOR_LIGHT_GREEN, COLOR_GREEN},
    {"minions_denied", "Denied Keys:", COLOR_LIGHT_MAGENTA, COLOR_MAGENTA},
    {"minions_pre", "Unaccepted Keys:", COLOR_LIGHT_RED, COLOR_RED},
    {"minions_rejected", "Rejected Keys:", COLOR_LIGHT_BLUE, COLOR_BLUE},
};

/* A list of ids, or a map from each id to its key or fingerprint. */
static const struct value *section_keys(const struct value *data, const struct key_section *section)
{
    const struct value *keys = map_get(data, section->name);

    return value_is(keys, VALUE_LIST) || value_is(keys, VALUE_MAP) ? keys : NULL;
}

static void draw_section(struct canvas *canvas, const struct key_section *section, const struct value *keys)
{
    struct arena *scratch = canvas->scratch;
    struct value *ids = keys->type == VALUE_MAP ? map_keys(scratch, keys) : value_copy(scratch, keys);

    list_sort(ids);
    canvas_line(canvas, 0, section->title_color, bytes_of(section->title), "");
    for (size_t i = 0; i < ids->count; i++) {
        const struct value *detail = map_find(keys, ids->items[i]);
        struct bytes line = canvas_str(canvas, ids->items[i]);

        if (detail)
            line = bytes_of(arena_printf(scratch, "%s:  %s", line.data, canvas_str(canvas, detail).data));
        canvas_line(canvas, 0, section->color, line, "");
    }
}

bool draw_keys(struct canvas *canvas, const struct value *data)
{
    size_t known = 0;

    for (size_t i = 0; i < COUNT_OF(sections); i++)
        known += section_keys(data, &sections[i]) != NULL;
    if (data->type != VALUE_MAP || known != data->count)
        return draw_nested(canvas, data);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const struct value *keys = section_keys(data, &sections[i]);

        if (keys)
            draw_section(canvas, &sections[i], keys);
    }
    return true;
}

/* The table of outputters, and the short ones among them. */
#include "common/output/output.h"

#include "common/base/utf8.h"
#include "common/format/json.h"
#include "common/format/yaml.h"
#include "common/output/canvas.h"

static bool draw_json(struct canvas *canvas, const struct value *data)
{
    bool pretty = canvas->style->indent && strcmp(canvas->style->indent, "pretty") == 0;
    struct buffer text = {0};
    int indent = 4;

    if (!pretty && !canvas_indent(canvas, indent, &indent))
        return false;

    struct json_style style = {.multiline = indent >= 0, .indent = (size_t)indent, .sort_keys = pretty};
    bool ok = json_write(&text, data, &style, canvas->err);

    canvas_text(canvas, buffer_bytes(&text));
    buffer_free(&text);
    return ok;
}

/* The emitter escapes every control character, so this writes past canvas_text. */
static bool draw_yaml(struct canvas *canvas, const struct value *data)
{
    struct yaml_style style = {0};

    if (!canvas_indent(canvas, 2, &style.indent))
        return false;
    style.layout = style.indent < 0 ? YAML_LAYOUT_FLOW : YAML_LAYOUT_BLOCK;
    return yaml_write(canvas->out, data, &style, canvas->err);
}

static bool draw_raw(struct canvas *canvas, const struct value *data)
{
    canvas_text(canvas, canvas_str(canvas, data));
    buffer_add_char(canvas->out, '\n');
    return true;
}

static bool draw_txt(struct canvas *canvas, const struct value *data)
{
    if (data->type != VALUE_MAP)
        return data->type == VALUE_TEXT ? draw_raw(canvas, data) : draw_pprint(canvas, data);
    for (size_t i = 0; i < data->count; i++) {
        struct bytes text = canvas_str(canvas, data->entries[i].value);
        struct bytes line;

        while (utf8_take_line(&text, &line)) {
            canvas_text(canvas, canvas_str(canvas, data->entries[i].key));
            canvas_text(canvas, BYTES(": "));
            canvas_text(canvas, line);
            canvas_text(canvas, BYTES("\n"));
        }
    }
    return true;
}

static void draw_one_a_line(struct canvas *canvas, const struct value *data)
{
    bool several = data->type == VALUE_LIST;

    for (size_t i = 0; i < (several ? data->count : 1); i++)
        draw_raw(canvas, several ? data->items[i] : data);
}

static bool draw_values(struct canvas *canvas, const struct value *data)
{
    bool keyed = data->type == VALUE_MAP;

    for (size_t i = 0; i < (keyed ? data->count : 1); i++)
        draw_one_a_line(canvas, keyed ? data->entries[i].value : data);
    return true;
}

static bool draw_nothing(UNUSED struct canvas *canvas, UNUSED const struct value *data)
{
    return true;
}

static const struct outputter {
    const char *name;
    bool (*draw)(struct canvas *canvas, const struct value *data);
    bool goes_by_entry;
} outputters[] = {
    {"highstate", draw_highstate, true},
    {"json", draw_json},
    {"key", draw_keys},
    {"nested", draw_nested, true},
    {"newline_values_only", draw_values, true},
    {"pprint", draw_pprint},
    {"quiet", draw_nothing, true},
    {"raw", draw_raw},
    {"table", draw_table},
    {"text", draw_txt, true},
    {"txt", draw_txt, true},
    {"yaml", draw_yaml, true},
};

static const struct outputter *find_outputter(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(outputters); i++) {
        if (strcmp(outputters[i].name, name) == 0)
            return &outputters[i];
    }

    struct buffer names = {0};

    for (size_t i = 0; i < COUNT_OF(outputters); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", outputters[i].name);
    error_format(err, "there is no outputter '%s'; there are %.*s", name, BYTES_ARGS(names));
    buffer_free(&names);
    return NULL;
}

bool output_known(const char *outputter, struct error *err)
{
    return find_outputter(outputter, err) != NULL;
}

bool output_goes_by_entry(const char *outputter, const struct output_style *style)
{
    struct error unknown;
    const struct outputter *found = find_outputter(outputter, &unknown);

    /* A negative indent puts YAML in brackets. */
    return found && found->goes_by_entry && !(style->indent && *style->indent == '-');
}

static bool draw(struct canvas canvas, const char *outputter, const struct value *data)
{
    const struct outputter *found = find_outputter(outputter, canvas.err);
    struct buffer *out = canvas.out;

    if (!found)
        return false;
    canvas.scratch = arena_new();

    size_t start = out->len;
    bool ok = found->draw(&canvas, data);
    size_t drawn = ok ? bytes_trim_right(bytes_from(buffer_bytes(out), start)).len : 0;

    out->len = start + drawn;
    if (drawn)
        buffer_add_char(out, '\n');
    arena_free(canvas.scratch);
    return ok;
}

bool output_render(struct buffer *out, const char *outputter, const struct value *data,
                   const struct output_style *style, struct error *err)
{
    return draw((struct canvas){out, NULL, style, err}, outputter, data);
}

bool output_stream(void (*write)(const void *context, struct bytes piece), const void *context,
                   const char *outputter, const struct value *data, const struct output_style *style,
                   struct error *err)
{
    struct buffer out = {0};
    bool ok = draw((struct canvas){&out, NULL, style, err, &(struct canvas_sink){&out, write, context}},
                   outputter, data);

    if (ok)
        write(context, buffer_bytes(&out));
    buffer_free(&out);
    return ok;
}

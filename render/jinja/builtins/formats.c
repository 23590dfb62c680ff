/* Filters that write data as YAML, JSON or Python, and read it back. */
#include "render/jinja/builtins/tables.h"

#include "common/format/json.h"
#include "common/format/yaml.h"
#include "common/output/output.h"
#include "render/excerpt.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/import.h"
#include "render/jinja/number.h"
#include "render/jinja/show.h"

enum {
    WIDEST_INDENT = 1000,
};

enum loaded_format {
    LOAD_YAML,
    LOAD_JSON,
};

/* Frees the buffer. Without white space at its ends, and `ending` too. NULL unless `ok`. */
static struct value *finish_markup(const struct use *use, struct buffer *out, struct bytes ending, bool ok)
{
    struct bytes text = bytes_trim(buffer_bytes(out));

    text.len -= bytes_ends_with(text, ending) ? ending.len : 0;

    struct value *markup = ok ? object_flavored(value_string(use->arena, text), FLAVOR_MARKUP) : NULL;

    buffer_free(out);
    return markup;
}

static struct value *as_yaml(const struct use *use, const struct value *data)
{
    const struct value *flow = use_value(use, "flow_style");
    struct yaml_style style = {value_is_none(flow)  ? YAML_LAYOUT_MIXED
                               : value_truthy(flow) ? YAML_LAYOUT_FLOW
                                                    : YAML_LAYOUT_BLOCK,
                               .keep_marked_order = true};
    struct buffer out = {0};

    return finish_markup(use, &out, BYTES("\n..."), yaml_write(&out, data, &style, use->render->err));
}

static struct value *filter_yaml(const struct use *use)
{
    return as_yaml(use, use->subject);
}

static struct value *filter_sls_parameters(const struct use *use)
{
    struct value *parameters = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count; i++) {
        struct value *parameter = value_map(use->arena);

        map_put(parameter, use->subject->entries[i].key, use->subject->entries[i].value);
        list_append(parameters, parameter);
    }
    return copy_on_write_pass_data(use->render, parameters) ? as_yaml(use, parameters) : NULL;
}

static bool write_json(const struct use *use, struct buffer *out, struct json_style style)
{
    style.sort_keys = use_flag(use, "sort_keys");
    style.multiline = !value_is_none(use_value(use, "indent"));
    if (style.multiline && use_int(use, "indent") > WIDEST_INDENT)
        return use_fail(use, "indent must be at most %d", WIDEST_INDENT);
    if (style.multiline && use_int(use, "indent") > 0)
        style.indent = (size_t)use_int(use, "indent");
    return json_write(out, use->subject, &style, use->render->err);
}

static struct value *filter_json(const struct use *use)
{
    struct buffer out = {0};

    return finish_markup(use, &out, BYTES(""), write_json(use, &out, (struct json_style){0}));
}

/* Safe inside HTML. */
static struct value *filter_tojson(const struct use *use)
{
    const struct value *separators = use_value(use, "separators");
    struct json_style style = {.ensure_ascii = use_flag(use, "ensure_ascii")};
    struct buffer json = {0};
    struct buffer out = {0};

    if (separators->type == VALUE_LIST && separators->count == 2) {
        style.item_separator = value_cstring(separators->items[0]);
        style.key_separator = value_cstring(separators->items[1]);
    } else if (separators->type != VALUE_NULL) {
        return use_fail(use, "separators must be a pair");
    }

    bool ok = write_json(use, &json, style);

    for (size_t i = 0; ok && i < json.len; i++) {
        if (strchr("<>&'", json.data[i]))
            buffer_printf(&out, "\\u%04x", json.data[i]);
        else
            buffer_add_char(&out, json.data[i]);
    }
    buffer_free(&json);
    return ok ? value_from_buffer(use->arena, &out) : NULL;
}

static struct value *filter_pprint(const struct use *use)
{
    struct buffer out = {0};

    return finish_markup(
        use, &out, BYTES(""),
        output_render(&out, "pprint", use->subject, &(struct output_style){0}, use->render->err));
}

static struct value *filter_yaml_dquote(const struct use *use)
{
    struct buffer out = {0};

    show_double_quoted(&out, use->subject->text, true);
    return value_from_buffer(use->arena, &out);
}

/* Within single quotes a lone line break reads as a space, so each run of them gains one. */
static struct value *filter_yaml_squote(const struct use *use)
{
    struct bytes text = use->subject->text;
    struct buffer out = {0};

    buffer_add_char(&out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        bool starts_breaks = text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\n');

        buffer_repeat(&out, text.data[i], starts_breaks || text.data[i] == '\'' ? 2 : 1);
    }
    buffer_add_char(&out, '\'');
    return value_from_buffer(use->arena, &out);
}

static struct value *filter_yaml_encode(const struct use *use)
{
    struct buffer out = {0};

    if (use->subject->type == VALUE_TEXT)
        return filter_yaml_dquote(use);
    if (!number_is(use->subject) && use->subject->type != VALUE_NULL)
        return use_fail(use, "its input must be a scalar, not %s", object_type_name(use->subject));

    struct value *text = finish_markup(
        use, &out, BYTES("\n..."), yaml_write(&out, use->subject, &(struct yaml_style){0}, use->render->err));

    return text ? object_flavored(text, FLAVOR_PLAIN) : NULL;
}

static struct value *filter_load_text(const struct use *use)
{
    const struct module_object *module = import_as_module(use->subject);

    return module ? module->text : use->subject;
}

/* An error shows the lines of what was read, and then the place that asked for it. */
static struct value *filter_load(const struct use *use)
{
    const struct module_object *module = import_as_module(use->subject);
    const struct value *text = filter_load_text(use);
    struct error *err = use->render->err;
    size_t line = 1;

    if (!value_is_string(text))
        return use_fail(use, "its input must be text, not %s", object_type_name(text));

    struct value *data = use->variant == LOAD_YAML ? yaml_load_located(use->arena, text->text, &line, err)
                                                   : json_load_located(use->arena, text->text, &line, err);
    if (data)
        return data;
    excerpt_locate(err, use->render->source,
                   (struct excerpt){module ? module->name
                                           : arena_printf(use->arena, "the input of %s", use->builtin->name),
                                    text->text, line, module ? module->saved : use->render->source->text});
    use->render->failures = module != NULL;
    return NULL;
}

#define INDENT                                                                                               \
    {                                                                                                        \
        "indent", TAKES_INT, OR_NONE                                                                         \
    }

const struct builtin format_filters[] = {
    {"yaml", filter_yaml, TAKES_DATA, WITH({"flow_style", TAKES_DEFINED, OR_BOOL(true)})},
    {"json", filter_json, TAKES_DATA, WITH({"sort_keys", TAKES_FLAG, OR_BOOL(true)}, INDENT)},
    {"tojson", filter_tojson, TAKES_DATA,
     WITH(INDENT, FLAG("sort_keys"), {"ensure_ascii", TAKES_FLAG, OR_BOOL(true)},
          {"separators", TAKES_DATA, OR_NONE})},
    {"load_yaml", filter_load, TAKES_DEFINED, NULL, LOAD_YAML},
    {"load_json", filter_load, TAKES_DEFINED, NULL, LOAD_JSON},
    {"load_text", filter_load_text, TAKES_ANY},
    {"yaml_dquote", filter_yaml_dquote, TAKES_SHOWN},
    {"yaml_squote", filter_yaml_squote, TAKES_SHOWN},
    {"yaml_encode", filter_yaml_encode, TAKES_DATA},
    {"dict_to_sls_yaml_params", filter_sls_parameters, TAKES_MAP,
     WITH({"flow_style", TAKES_DEFINED, OR_BOOL(false)})},
    {"pprint", filter_pprint, TAKES_DATA},
    {"python", filter_pprint, TAKES_DATA},
    {0},
};

#include "modules/common/serializers/serialize.h"

#include <strings.h>
#include <sys/param.h>

#include "common/format/json.h"
#include "common/format/msgpack.h"
#include "common/format/yaml.h"
#include "common/value/strlist.h"
#include "modules/common/serializers/configparser.h"

static bool is_true(const struct serializer_job *job, const char *option)
{
    return value_truthy(map_get(job->options, option));
}

static bool is_given(const struct serializer_job *job, const char *option)
{
    return !value_is_none(map_get(job->options, option));
}

static int small_number(const struct serializer_job *job, const char *option)
{
    return (int)MAX(-1, MIN(value_whole(map_get(job->options, option), 0), INT32_MAX));
}

static bool write_yaml(const struct serializer_job *job, struct buffer *out, const struct value *data)
{
    struct yaml_style style = {
        .layout = !is_given(job, "default_flow_style") ? YAML_LAYOUT_MIXED
                  : is_true(job, "default_flow_style") ? YAML_LAYOUT_FLOW
                                                       : YAML_LAYOUT_BLOCK,
        .keep_order = is_given(job, "sort_keys") && !is_true(job, "sort_keys"),
        .ascii = !is_true(job, "allow_unicode"),
        .indent = small_number(job, "indent"),
        .width = small_number(job, "width"),
        .default_style = value_content(map_get(job->options, "default_style")).data[0],
        .explicit_start = is_true(job, "explicit_start"),
        .explicit_end = is_true(job, "explicit_end"),
        .spellings = job->spellings,
    };

    if (!yaml_write(out, data, &style, job->err))
        return false;
    out->len -= bytes_ends_with(buffer_bytes(out), BYTES("\n...\n")) ? strlen("\n...\n") : strlen("\n");
    return true;
}

static struct value *read_yaml(const struct serializer_job *job, struct bytes text, const char *source)
{
    return yaml_load_foreign(job->arena, text, source, job->spellings, job->err);
}

static bool write_json(const struct serializer_job *job, struct buffer *out, const struct value *data)
{
    const struct value *separators = map_get(job->options, "separators");
    struct json_style style = {
        .multiline = is_given(job, "indent"),
        .indent = (size_t)MAX(0, MIN(small_number(job, "indent"), PRINT_MAX_INDENT)),
        .indent_text = map_cstring(job->options, "indent"),
        .sort_keys = is_true(job, "sort_keys"),
        .ensure_ascii = is_true(job, "ensure_ascii"),
        .spellings = job->spellings,
    };

    if (is_given(job, "separators")) {
        if (separators->type != VALUE_LIST || separators->count != 2)
            return error_set(job->err, "separators must be two texts");
        style.item_separator = value_str(job->arena, separators->items[0]);
        style.key_separator = value_str(job->arena, separators->items[1]);
    }
    return json_write(out, data, &style, job->err);
}

static struct bytes with_controls_escaped(struct arena *arena, struct bytes json)
{
    struct buffer out = {0};
    bool in_string = false;
    bool is_escaped = false;

    for (size_t i = 0; i < json.len; i++) {
        unsigned char byte = (unsigned char)json.data[i];

        if (in_string && byte < ' ')
            buffer_printf(&out, "\\u%04x", byte);
        else
            buffer_add_char(&out, (char)byte);
        in_string ^= byte == '"' && !is_escaped;
        is_escaped = byte == '\\' && !is_escaped;
    }
    return buffer_finish(&out, arena);
}

static struct value *read_json(const struct serializer_job *job, struct bytes text, const char *source)
{
    if (is_given(job, "strict") && !is_true(job, "strict"))
        text = with_controls_escaped(job->arena, text);
    return json_load_spelled(job->arena, text, source, job->spellings, job->err);
}

static bool write_msgpack(const struct serializer_job *job, struct buffer *out, const struct value *data)
{
    msgpack_write(out, value_copy(job->arena, data));
    return true;
}

static struct value *read_msgpack(const struct serializer_job *job, struct bytes packed,
                                  const char *source UNUSED)
{
    return msgpack_unpack(job->arena, packed, job->err);
}

#define YAML_OPTIONS                                                                                         \
    "default_flow_style default_style sort_keys allow_unicode indent width explicit_start explicit_end"
#define CONFIGPARSER_OPTIONS                                                                                 \
    "defaults allow_no_value delimiters comment_prefixes inline_comment_prefixes strict default_section "    \
    "interpolation"

static const struct serializer {
    const char *name;
    bool (*write)(const struct serializer_job *job, struct buffer *out, const struct value *data);
    const char *write_options;
    struct value *(*read)(const struct serializer_job *job, struct bytes text, const char *source);
    const char *read_options;
} serializers[] = {
    {"yaml", write_yaml, YAML_OPTIONS, read_yaml, ""},
    {"yamlex", write_yaml, YAML_OPTIONS, read_yaml, ""},
    {"json", write_json, "indent sort_keys ensure_ascii separators", read_json, "strict"},
    {"msgpack", write_msgpack, "", read_msgpack, ""},
    {"configparser", configparser_write, CONFIGPARSER_OPTIONS, configparser_read, CONFIGPARSER_OPTIONS},
};

static const struct serializer *serializer_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(serializers); i++) {
        if (strcasecmp(name, serializers[i].name) == 0)
            return &serializers[i];
    }
    return NULL;
}

bool serializer_exists(const char *name)
{
    return serializer_named(name) != NULL;
}

static const struct serializer *find_serializer(const char *name, const struct serializer_job *job,
                                                bool writes)
{
    const struct serializer *serializer = serializer_named(name);

    if (!serializer) {
        struct value *names = value_list(job->arena);

        for (size_t i = 0; i < COUNT_OF(serializers); i++)
            list_append_text(names, serializers[i].name);
        error_format(job->err, "Serializer '%s' not found; there are %s", name, strlist_join(names, ", "));
        return NULL;
    }

    const struct value *known =
        strlist_split(job->arena, writes ? serializer->write_options : serializer->read_options);
    const struct value *unknown = strlist_without(map_keys(job->arena, job->options), known);

    if (unknown->count)
        error_format(job->err, "Brine's %s %s has no option '%s'", serializer->name,
                     writes ? "serializer" : "deserializer", strlist_at(unknown, 0));
    return unknown->count ? NULL : serializer;
}

struct value *serializer_write(const char *name, const struct serializer_job *job, const struct value *data)
{
    const struct serializer *serializer = find_serializer(name, job, true);
    struct buffer out = {0};

    if (serializer && serializer->write(job, &out, data))
        return value_from_buffer(job->arena, &out);
    buffer_free(&out);
    return NULL;
}

struct value *serializer_read(const char *name, const struct serializer_job *job, struct bytes text,
                              const char *source)
{
    const struct serializer *serializer = find_serializer(name, job, false);

    return serializer ? serializer->read(job, text, source) : NULL;
}

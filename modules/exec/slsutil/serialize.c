#include "modules/exec/slsutil/serialize.h"

#include <strings.h>
#include <sys/param.h>

#include "common/format/json.h"
#include "common/format/msgpack.h"
#include "common/format/yaml.h"
#include "common/value/print.h"

static int small_number(const struct call *call, const char *param)
{
    return (int)MAX(-1, MIN(call_int(call, param), INT32_MAX));
}

static enum yaml_layout layout_of(const struct call *call)
{
    if (!call_given(call, "default_flow_style"))
        return YAML_LAYOUT_MIXED;
    return call_bool(call, "default_flow_style") ? YAML_LAYOUT_FLOW : YAML_LAYOUT_BLOCK;
}

static bool write_yaml(struct call *call, struct buffer *out, const struct value *data)
{
    struct yaml_style style = {
        .layout = layout_of(call),
        .keep_order = call_given(call, "sort_keys") && !call_bool(call, "sort_keys"),
        .ascii = !call_bool(call, "allow_unicode"),
        .indent = small_number(call, "indent"),
        .width = small_number(call, "width"),
        .default_style = call_bytes(call, "default_style").data[0],
        .explicit_start = call_bool(call, "explicit_start"),
        .explicit_end = call_bool(call, "explicit_end"),
    };

    if (!yaml_write(out, data, &style, call->err))
        return false;
    out->len -= bytes_ends_with(buffer_bytes(out), BYTES("\n...\n")) ? strlen("\n...\n") : strlen("\n");
    return true;
}

static bool write_json(struct call *call, struct buffer *out, const struct value *data)
{
    const struct value *separators = call_given(call, "separators");
    struct json_style style = {
        .multiline = call_given(call, "indent"),
        .indent = (size_t)MAX(0, MIN(call_int(call, "indent"), PRINT_MAX_INDENT)),
        .sort_keys = call_bool(call, "sort_keys"),
        .ensure_ascii = call_bool(call, "ensure_ascii"),
    };

    if (separators && separators->count != 2)
        return error_set(call->err, "separators must be two texts");
    if (separators) {
        style.item_separator = value_str(call->arena, separators->items[0]);
        style.key_separator = value_str(call->arena, separators->items[1]);
    }
    return json_write(out, data, &style, call->err);
}

static bool write_msgpack(struct call *call, struct buffer *out, const struct value *data)
{
    msgpack_write(out, value_copy(call->arena, data));
    return true;
}

static struct value *load_msgpack(struct arena *arena, struct bytes packed, const char *name UNUSED,
                                  struct error *err)
{
    return msgpack_unpack(arena, packed, err);
}

static const struct serializer {
    const char *name;
    bool (*write)(struct call *call, struct buffer *out, const struct value *data);
    struct value *(*load)(struct arena *arena, struct bytes text, const char *name, struct error *err);
} serializers[] = {
    {"yaml", write_yaml, yaml_load},
    {"json", write_json, json_load},
    {"msgpack", write_msgpack, load_msgpack},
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

static const struct serializer *find_serializer(struct call *call)
{
    const char *name = call_cstring(call, "serializer");

    if (!serializer_exists(name))
        error_format(call->err, "Serializer '%s' not found; there are yaml, json and msgpack", name);
    return serializer_named(name);
}

struct value *serialize_write(struct call *call)
{
    const struct serializer *serializer = find_serializer(call);
    struct buffer out = {0};

    if (serializer && serializer->write(call, &out, call_value(call, "obj")))
        return value_from_buffer(call->arena, &out);
    buffer_free(&out);
    return NULL;
}

struct value *serialize_read(struct call *call)
{
    const struct serializer *serializer = find_serializer(call);

    return serializer
               ? serializer->load(call->arena, call_bytes(call, "stream_or_string"), "the text", call->err)
               : NULL;
}

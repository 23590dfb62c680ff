/* file.serialize: data written to a file, perhaps merged with what the file holds. */
#include <strings.h>

#include "common/base/encoding.h"
#include "common/base/utf8.h"
#include "modules/common/serializers/configparser.h"
#include "modules/states/file/ensure.h"

struct dataset {
    struct call *call;
    const char *format;
    const struct value *data;
    struct value *options; /* for the serializer */
    struct value *spellings;
    struct bytes old_text; /* of the file that it was merged with, in UTF-8 */
};

static bool format_is(const struct dataset *set, const char *name)
{
    return strcasecmp(set->format, name) == 0;
}

static bool add_options(struct call *call, const char *param, struct value *options)
{
    const struct value *given = call_value(call, param);

    for (size_t i = 0; i < given->count; i++) {
        if (given->items[i]->type != VALUE_MAP)
            return error_set(call->err, "%s must be a list of maps", param);
        map_update(options, given->items[i]);
    }
    return true;
}

static bool read_options(struct dataset *set)
{
    if (format_is(set, "json")) {
        map_set_int(set->options, "indent", 2);
        map_set(set->options, "sort_keys", value_bool(true));
    } else if (format_is(set, "yaml")) {
        map_set(set->options, "default_flow_style", value_bool(false));
        if (call_given(set->call, "encoding"))
            map_set(set->options, "allow_unicode", value_bool(true));
    }
    return add_options(set->call, "serializer_opts", set->options);
}

/* Nothing in `old` is changed, since a YAML alias may share it; and what is equal keeps its spelling. */
static const struct value *merged(struct arena *arena, const struct value *old, const struct value *over,
                                  int depth)
{
    if (!value_is(old, VALUE_MAP) || over->type != VALUE_MAP || depth == VALUE_MAX_DEPTH)
        return old && value_equal(old, over) ? old : over;

    struct value *map = value_map(arena);
    bool differs = false;

    map_update(map, old);
    for (size_t i = 0; i < over->count; i++) {
        const struct value *before = map_find(old, over->entries[i].key);
        const struct value *after = merged(arena, before, over->entries[i].value, depth + 1);

        differs |= after != before;
        map_put(map, over->entries[i].key, after);
    }
    return differs ? map : old;
}

/* The data as the file would give it back: JSON has only text for keys, and configparser only text. */
static const struct value *as_stored(const struct dataset *set, const struct serializer_job *reading)
{
    struct serializer_job plain = {reading->arena, value_map(reading->arena), .err = reading->err};

    if (!format_is(set, "json"))
        return format_is(set, "configparser") ? configparser_normalized(reading, set->data) : set->data;

    const struct value *text = serializer_write(set->format, &plain, set->data);

    return text ? serializer_read(set->format, &plain, text->text, "the dataset") : NULL;
}

/* If merging changes nothing, the file keeps its layout and comments. */
static bool merge_with_file(struct dataset *set, struct file_spec *spec)
{
    struct call *call = set->call;
    const char *encoding = call_cstring(call, "encoding");
    struct value *options = value_map(call->arena);
    struct serializer_job reading = {call->arena, options, set->spellings = value_map(call->arena),
                                     call->err};
    struct bytes text;

    if (!add_options(call, "deserializer_opts", options) ||
        !file_read_guarded(call->arena, spec->path, &text, call->err))
        return false;
    if (encoding && !format_is(set, "msgpack") &&
        !encoding_decode(call->arena, &text, encoding, NULL, call->err))
        return error_prefix(call->err, "%s", spec->path);
    set->old_text = text;
    if (format_is(set, "yaml") && utf8_length(text) < text.len && !map_get(set->options, "allow_unicode"))
        map_set(set->options, "allow_unicode", value_bool(true));

    const struct value *old = serializer_read(set->format, &reading, text, spec->path);

    if (!old) {
        error_format_prefix(call->err, "The existing file cannot be parsed");
        return hide_quoted_lines(call, spec->path);
    }
    if (old->type != VALUE_NULL && (old->type != VALUE_MAP || set->data->type != VALUE_MAP))
        return error_set(call->err, "merge_if_exists needs a map, both in %s and as the dataset", spec->path);

    const struct value *data = as_stored(set, &reading);

    if (!data)
        return false;
    set->data = merged(call->arena, old, data, 0);
    spec->keeps_content = set->data == old;
    spec->keeps_inode = true;
    return true;
}

static bool write_text(const struct dataset *set, struct file_spec *spec)
{
    struct call *call = set->call;
    const struct value *text = serializer_write(
        set->format, &(struct serializer_job){call->arena, set->options, set->spellings, call->err},
        set->data);
    struct buffer out = {0};

    if (!text)
        return false;
    if (format_is(set, "msgpack")) {
        spec->text = value_bytes(call->arena, text->text);
        return true;
    }

    struct bytes rest = text->text;
    const char *newline = edit_newline_of(set->old_text);

    buffer_add(&out, bytes_slice(set->old_text, 0, set->old_text.len - bytes_without_bom(set->old_text).len));
    for (bool more = true; more;) {
        struct bytes line;

        more = bytes_cut(rest, BYTES("\n"), &line, &rest);
        buffer_add(&out, line);
        buffer_add_text(&out, newline);
    }
    spec->text = value_from_buffer(call->arena, &out);
    return file_spec_encode(call, spec);
}

struct value *file_serialize(struct call *call)
{
    struct dataset set = {call,
                          call_cstring(call, call_given(call, "formatter") ? "formatter" : "serializer"),
                          call_given(call, "dataset"), value_map(call->arena), .old_text = BYTES("")};
    struct value *result = file_spec_not_created(call);
    struct file_spec spec;

    if (result)
        return result;
    if (call_given(call, "formatter") && call_was_passed(call, "serializer"))
        return call_fail(call, "formatter is the old name of serializer: give only one");
    if (call_bool(call, "dataset") && call_bool(call, "dataset_pillar"))
        return call_fail(call, "dataset and dataset_pillar exclude each other");
    if (call_bool(call, "dataset_pillar"))
        set.data = arguments_look_up(call, call->host->pillar, "Pillar", call_value(call, "dataset_pillar"),
                                     BYTES(":"));
    else if (!set.data)
        set.data = value_null();
    if (value_is(set.data, VALUE_NULL))
        return call_fail(call, "dataset or dataset_pillar is required");
    if (!set.data || !file_spec_read(call, &spec) || !read_options(&set) ||
        (call_bool(call, "merge_if_exists") && file_exists(spec.path) && !merge_with_file(&set, &spec)) ||
        !write_text(&set, &spec))
        return NULL;
    result = ensure_file_state(call, &spec);
    if (result && call_bool(call, "deserializer_opts") && !call_bool(call, "merge_if_exists"))
        list_append_text(list_within(result, "warnings"),
                         "The 'deserializer_opts' option is ignored unless merge_if_exists is set to True.");
    return result;
}

/* Writing YAML. Salt uses libyaml's emitter too, so the same events give the same bytes. */
#include <math.h>
#include <yaml.h>

#include "common/base/base64.h"
#include "common/format/spelling.h"
#include "common/format/yaml.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

enum {
    BYTES_PER_BASE64_LINE = 57,
};

struct yaml_writer {
    yaml_emitter_t emitter;
    struct buffer *out;
    const struct yaml_style *style;
    struct arena *scratch;
    struct buffer spelling;  /* of the scalar being written */
    struct regex *timestamp; /* compiled when first needed */
    struct error *err;
};

static const char *const tags[] = {
    [VALUE_NULL] = YAML_NULL_TAG,
    [VALUE_BOOL] = YAML_BOOL_TAG,
    [VALUE_INT] = YAML_INT_TAG,
    [VALUE_BIG_INT] = YAML_INT_TAG,
    [VALUE_FLOAT] = YAML_FLOAT_TAG,
    [VALUE_TEXT] = YAML_STR_TAG,
    [VALUE_BYTES] = "tag:yaml.org,2002:binary",
};

static int append_output(void *out, unsigned char *data, size_t len)
{
    buffer_add(out, (struct bytes){(const char *)data, len});
    return true;
}

/* `made` is what the event's initializer returned. */
static bool emit(struct yaml_writer *writer, yaml_event_t *event, int made)
{
    if (made && yaml_emitter_emit(&writer->emitter, event))
        return true;
    return error_set(writer->err, "cannot write YAML: %s", made ? writer->emitter.problem : "invalid text");
}

/* Brine reads a date as text, but other readers would not. */
static bool is_timestamp(struct yaml_writer *writer, struct bytes text)
{
    if (text.len < strlen("2000-01-01") || text.data[4] != '-' || strspn(text.data, "0123456789") != 4)
        return false;
    if (!writer->timestamp)
        writer->timestamp =
            regex_compile(writer->scratch,
                          BYTES("\\d{4}-(\\d\\d-\\d\\d|\\d\\d?-\\d\\d?([Tt]|[ \t]+)\\d\\d?:\\d\\d:\\d\\d"
                                "(\\.\\d*)?([ \t]*(Z|[-+]\\d\\d?(:\\d\\d)?))?)"),
                          REGEX_ASCII, writer->err);
    return regex_find(writer->timestamp, text, REGEX_WHOLE, writer->err) == REGEX_FOUND;
}

static bool reads_back_as_text(struct yaml_writer *writer, struct bytes text)
{
    return yaml_plain_scalar(writer->scratch, text)->type == VALUE_TEXT && !bytes_is(text, "<<") &&
           !bytes_is(text, "=") && !is_timestamp(writer, text);
}

static void float_text(struct yaml_writer *writer, const struct value *value)
{
    struct bytes mantissa;
    struct bytes exponent;

    if (!isfinite(value->real))
        buffer_add_text(&writer->spelling, isnan(value->real) ? ".nan" : value->real < 0 ? "-.inf" : ".inf");
    else if (bytes_cut(bytes_of(value_repr(writer->scratch, value)), BYTES("e"), &mantissa, &exponent) &&
             !memchr(mantissa.data, '.', mantissa.len))
        buffer_printf(&writer->spelling, "%.*s.0e%.*s", BYTES_ARGS(mantissa), BYTES_ARGS(exponent));
    else
        print_float(&writer->spelling, value->real);
}

static struct bytes scalar_text(struct yaml_writer *writer, const struct value *value)
{
    writer->spelling.len = 0;
    switch (value->type) {
    case VALUE_NULL:
        return BYTES("null");
    case VALUE_BOOL:
        return bytes_of(value->boolean ? "true" : "false");
    case VALUE_FLOAT:
        float_text(writer, value);
        break;
    case VALUE_BYTES:
        for (size_t at = 0; at < value->text.len; at += BYTES_PER_BASE64_LINE) {
            struct bytes line = bytes_slice(value->text, at, at + BYTES_PER_BASE64_LINE);

            buffer_printf(&writer->spelling, "%s\n", base64_encode(writer->scratch, line));
        }
        break;
    default:
        print_str(&writer->spelling, value);
    }
    return buffer_bytes(&writer->spelling);
}

static yaml_scalar_style_t scalar_style(const struct yaml_writer *writer, const struct value *value)
{
    switch (value->type == VALUE_BYTES ? '|' : writer->style->default_style) {
    case '\'':
        return YAML_SINGLE_QUOTED_SCALAR_STYLE;
    case '"':
        return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    case '|':
        return YAML_LITERAL_SCALAR_STYLE;
    case '>':
        return YAML_FOLDED_SCALAR_STYLE;
    default:
        return YAML_PLAIN_SCALAR_STYLE;
    }
}

static bool write_scalar(struct yaml_writer *writer, const struct value *value)
{
    bool is_text = value->type == VALUE_TEXT;
    bool may_be_plain = is_text ? reads_back_as_text(writer, value->text) : value->type != VALUE_BYTES;
    struct bytes text = scalar_text(writer, value);
    yaml_event_t event;

    return emit(writer, &event,
                yaml_scalar_event_initialize(&event, NULL, (const yaml_char_t *)tags[value->type],
                                             (const yaml_char_t *)text.data, (int)text.len, may_be_plain,
                                             is_text, scalar_style(writer, value)));
}

/* Where libyaml must quote what was plain, a value that is no text gets its tag. */
static bool write_as_spelled(struct yaml_writer *writer, const struct value *value,
                             const struct spelling *spelling)
{
    bool was_plain = spelling->style == YAML_PLAIN_SCALAR_STYLE;
    bool is_date = was_plain && value->type == VALUE_TEXT && is_timestamp(writer, value->text);
    const char *tag = spelling->tag ? spelling->tag : is_date ? YAML_TIMESTAMP_TAG : tags[value->type];
    struct bytes text =
        value->type == VALUE_NULL && !spelling->text.len && writer->style->layout != YAML_LAYOUT_BLOCK
            ? BYTES("null")
            : spelling->text;
    yaml_event_t event;

    return emit(writer, &event,
                yaml_scalar_event_initialize(&event, (const yaml_char_t *)spelling->anchor,
                                             (const yaml_char_t *)tag, (const yaml_char_t *)text.data,
                                             (int)text.len, was_plain && !spelling->tag,
                                             value->type == VALUE_TEXT && !is_date && !spelling->tag,
                                             (yaml_scalar_style_t)spelling->style));
}

static bool in_brackets(const struct yaml_writer *writer, const struct value *container)
{
    if (writer->style->layout != YAML_LAYOUT_MIXED)
        return writer->style->layout == YAML_LAYOUT_FLOW;
    for (size_t i = 0; i < container->count; i++) {
        const struct value *member =
            container->type == VALUE_MAP ? container->entries[i].value : container->items[i];

        if (member->type > VALUE_TEXT || writer->style->default_style)
            return false;
    }
    return true;
}

static bool write_value(struct yaml_writer *writer, const struct value *value, size_t depth);

static bool write_list(struct yaml_writer *writer, const struct value *list, const yaml_char_t *anchor,
                       size_t depth)
{
    yaml_sequence_style_t style =
        in_brackets(writer, list) ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE;
    yaml_event_t event;
    bool ok = emit(writer, &event, yaml_sequence_start_event_initialize(&event, anchor, NULL, true, style));

    for (size_t i = 0; ok && i < list->count; i++)
        ok = write_value(writer, list->items[i], depth + 1);
    return ok && emit(writer, &event, yaml_sequence_end_event_initialize(&event));
}

/* PyYAML leaves the order alone where Python cannot sort, as with text beside numbers. */
static bool has_comparable_keys(const struct value *map)
{
    for (size_t i = 0; i < map->count; i++) {
        if (value_is_none(map->entries[i].key) ||
            value_is_string(map->entries[i].key) != value_is_string(map->entries[0].key))
            return false;
    }
    return true;
}

static bool write_map(struct yaml_writer *writer, const struct value *map, const yaml_char_t *anchor,
                      size_t depth)
{
    yaml_mapping_style_t style =
        in_brackets(writer, map) ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
    yaml_event_t event;
    bool ok = emit(writer, &event, yaml_mapping_start_event_initialize(&event, anchor, NULL, true, style));

    if (!writer->style->keep_order && !(writer->style->keep_marked_order && map->ordered) &&
        has_comparable_keys(map))
        map = map_sorted(writer->scratch, map);
    for (size_t i = 0; ok && i < map->count; i++)
        ok = write_value(writer, map->entries[i].key, depth + 1) &&
             write_value(writer, map->entries[i].value, depth + 1);
    return ok && emit(writer, &event, yaml_mapping_end_event_initialize(&event));
}

static bool write_value(struct yaml_writer *writer, const struct value *value, size_t depth)
{
    struct spelling *spelling =
        writer->style->spellings ? spelling_of(writer->style->spellings, value) : NULL;
    const yaml_char_t *anchor = spelling ? (const yaml_char_t *)spelling->anchor : NULL;
    yaml_event_t event;

    if (anchor && spelling->is_written)
        return emit(writer, &event, yaml_alias_event_initialize(&event, anchor));
    if (spelling)
        spelling->is_written = true;
    if (value->type != VALUE_LIST && value->type != VALUE_MAP)
        return spelling ? write_as_spelled(writer, value, spelling)
                        : write_scalar(writer, value->type == VALUE_OBJECT ? value_null() : value);
    if (!print_within_limits(writer->out, depth, writer->err))
        return false;
    return value->type == VALUE_LIST ? write_list(writer, value, anchor, depth)
                                     : write_map(writer, value, anchor, depth);
}

static bool write_stream(struct yaml_writer *writer, const struct value *value)
{
    const struct yaml_style *style = writer->style;
    yaml_event_t event;

    return emit(writer, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING)) &&
           emit(writer, &event,
                yaml_document_start_event_initialize(&event, NULL, NULL, NULL, !style->explicit_start)) &&
           write_value(writer, value, 0) &&
           emit(writer, &event, yaml_document_end_event_initialize(&event, !style->explicit_end)) &&
           emit(writer, &event, yaml_stream_end_event_initialize(&event));
}

bool yaml_write(struct buffer *out, const struct value *value, const struct yaml_style *style,
                struct error *err)
{
    struct yaml_writer writer = {.out = out, .style = style, .scratch = arena_new(), .err = err};

    if (!yaml_emitter_initialize(&writer.emitter))
        out_of_memory();
    yaml_emitter_set_output(&writer.emitter, append_output, out);
    yaml_emitter_set_unicode(&writer.emitter, !style->ascii);
    yaml_emitter_set_indent(&writer.emitter, style->indent);
    yaml_emitter_set_width(&writer.emitter, style->width);

    bool ok = write_stream(&writer, value);

    yaml_emitter_delete(&writer.emitter);
    buffer_free(&writer.spelling);
    arena_free(writer.scratch);
    return ok;
}

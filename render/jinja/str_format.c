#include "render/jinja/str_format.h"

#include "render/jinja/member.h"
#include "render/jinja/number.h"
#include "render/jinja/show.h"
#include "render/jinja/spec.h"
#include "render/jinja/text.h"

struct str_formatter {
    struct render *render;
    const struct value *positional;
    const struct value *keywords;
    size_t next; /* what an empty field stands for */
    bool nested;
};

static bool fill(struct str_formatter *filling, struct buffer *out, struct bytes rest);

/* Takes all before the first of `stops`, and gives it as a number if it is digits. */
static struct value *take_key(struct arena *arena, struct bytes *rest, const char *stops)
{
    struct bytes key = {rest->data, 0};
    bool digits = true;

    for (; key.len < rest->len && !strchr(stops, rest->data[key.len]); key.len++)
        digits = digits && text_is_digit((unsigned char)rest->data[key.len]);
    *rest = bytes_from(*rest, key.len);
    return digits && key.len ? value_from_digits(arena, key) : value_string(arena, key);
}

static struct value *take_argument(struct str_formatter *filling, struct bytes *rest)
{
    struct render *render = filling->render;
    const struct value *key = take_key(render->arena, rest, ".[!:");

    if (value_content(key).len) {
        struct value *found = map_find(filling->keywords, key);

        return found ? found : render_fail(render, "the format needs the keyword '%s'", key->text.data);
    }

    size_t position = key->type == VALUE_TEXT ? filling->next++ : (size_t)number_clamped(key);

    if (position >= filling->positional->count)
        return render_fail(render, "not enough arguments for the format");
    return filling->positional->items[position];
}

/* As in 0.name[key]!r */
static struct value *take_value(struct str_formatter *filling, struct bytes *rest)
{
    struct render *render = filling->render;
    struct value *value = take_argument(filling, rest);

    for (char step; value && (step = spec_take(rest, ".["));) {
        value = member_item(render, value, take_key(render->arena, rest, step == '[' ? "]" : ".[!:"));
        spec_take(rest, "]");
    }
    if (!value || !spec_take(rest, "!"))
        return value;

    char conversion = spec_take(rest, "rs");

    if (!conversion)
        return render_fail(render, "a format's conversion is !r or !s");
    return conversion == 'r' ? show_as_repr(render, value) : show_as_text(render, value);
}

static bool parse_spec(struct bytes rest, bool for_number, struct spec *spec)
{
    struct bytes after_fill = bytes_from(rest, text_offset(rest, 1));

    spec->align = spec_take(&after_fill, "<>^=");
    if (spec->align) {
        spec->fill = bytes_slice(rest, 0, text_offset(rest, 1));
        rest = after_fill;
    } else {
        spec->align = spec_take(&rest, "<>^=");
    }
    if (!spec_take(&rest, "-"))
        spec->sign = spec_take(&rest, "+ ");
    spec->alternate = spec_take(&rest, "#");
    if (spec_take(&rest, "0") && !spec->fill.len) {
        spec->fill = BYTES("0");
        spec->align = !spec->align && for_number ? '=' : spec->align;
    }
    spec->width = spec_take_count(&rest);
    spec->grouping = spec_take(&rest, ",_");
    spec->has_precision = spec_take(&rest, ".");
    spec->precision = spec_take_count(&rest);
    spec->type = spec_take(&rest, for_number ? "bcdeEfFgGnoxX%" : "s");
    return !rest.len;
}

static bool spec_suits(const struct spec *spec, const struct value *value)
{
    if (value->type == VALUE_TEXT)
        return !spec->sign && !spec->alternate && !spec->grouping && spec->align != '=';
    if (spec->grouping == ',' && spec->type && strchr("bcnoxX", spec->type))
        return false;
    return value->type == VALUE_FLOAT ||
           (number_is(value) && !(spec->has_precision && strchr("bcdnoxX", spec->type)));
}

static bool write_value(struct render *render, struct buffer *out, struct value *value, struct bytes written)
{
    struct spec spec = {0};

    if (!written.len)
        return show(render, out, value, SHOW_STR);
    if (!parse_spec(written, number_is(value), &spec) || !spec_suits(&spec, value))
        return error_set(render->err, "the format '%.*s' does not suit a %s", BYTES_ARGS(written),
                         object_type_name(value));
    return number_is(value) ? spec_write_number(render, out, &spec, value)
                            : spec_write_text(render, out, &spec, value->text);
}

/* What follows the colon may hold fields too, though those may not. */
static bool fill_field(struct str_formatter *filling, struct buffer *out, struct bytes field)
{
    struct value *value = take_value(filling, &field);
    struct buffer written = {0};

    if (!value)
        return false;
    if (field.len && (filling->nested || !spec_take(&field, ":")))
        return error_set(filling->render->err, "unexpected '%.*s' in the format", BYTES_ARGS(field));

    bool was_nested = filling->nested;

    filling->nested = true;

    bool ok =
        fill(filling, &written, field) && write_value(filling->render, out, value, buffer_bytes(&written));

    filling->nested = was_nested;
    buffer_free(&written);
    return ok;
}

/* The length up to the brace that closes an open one, or all of `rest` if none does. */
static size_t field_length(struct bytes rest)
{
    size_t open = 1;
    size_t len = 0;

    for (; len < rest.len; len++) {
        open += rest.data[len] == '{';
        if (rest.data[len] == '}' && --open == 0)
            break;
    }
    return len;
}

static bool fill(struct str_formatter *filling, struct buffer *out, struct bytes rest)
{
    while (rest.len) {
        char next = *rest.data;

        rest = bytes_from(rest, 1);
        if ((next != '{' && next != '}') || spec_take(&rest, next == '{' ? "{" : "}")) {
            buffer_add_char(out, next);
            continue;
        }

        size_t len = field_length(rest);

        if (next == '}' || len == rest.len)
            return error_set(filling->render->err, "the format has a lone '%c'", next);
        if (!fill_field(filling, out, bytes_slice(rest, 0, len)))
            return false;
        rest = bytes_from(rest, len + 1);
    }
    return true;
}

struct value *str_format(struct render *render, const struct value *format, const struct value *positional,
                         const struct value *keywords)
{
    struct buffer out = {0};

    if (fill(&(struct str_formatter){render, positional, keywords}, &out, format->text))
        return value_from_buffer(render->arena, &out);
    buffer_free(&out);
    return NULL;
}

#include "render/jinja/spec.h"

#include <ctype.h>
#include <math.h>

#include "common/base/bounds.h"
#include "common/base/utf8.h"
#include "common/value/print.h"
#include "render/jinja/number.h"
#include "render/jinja/text.h"

enum {
    DEFAULT_PRECISION = 6,
    LAST_CHARACTER = 0x10ffff,
    BYTES_PER_COLUMN = 8, /* at most, with the buffer's spare room */
};

char spec_take(struct bytes *rest, const char *any_of)
{
    if (!rest->len || !rest->data[0] || !strchr(any_of, rest->data[0]))
        return '\0';
    rest->len--;
    return *rest->data++;
}

size_t spec_take_count(struct bytes *rest)
{
    size_t count = 0;

    for (char digit; (digit = spec_take(rest, "0123456789"));)
        count = count < USUAL_TEMPLATE_BYTES ? count * 10 + (size_t)(digit - '0') : count;
    return count;
}

static void pad(struct buffer *out, const struct spec *spec, char align, struct bytes prefix,
                struct bytes body)
{
    struct bytes fill = spec->fill.len ? spec->fill : BYTES(" ");
    size_t length = prefix.len + utf8_length(body);
    size_t spare = spec->width > length ? spec->width - length : 0;
    size_t before = align == '>' ? spare : align == '^' ? spare / 2 : 0;
    size_t inside = align == '=' ? spare : 0;

    text_add_fill(out, fill, before);
    buffer_add(out, prefix);
    text_add_fill(out, fill, inside);
    buffer_add(out, body);
    text_add_fill(out, fill, spare - before - inside);
}

bool spec_write_text(struct render *render, struct buffer *out, const struct spec *spec, struct bytes text)
{
    if (!render_has_room(render, out->len + text.len + spec->width * BYTES_PER_COLUMN, 1))
        return false;
    if (spec->has_precision)
        text.len = text_offset(text, spec->precision);
    pad(out, spec, spec->align ? spec->align : '<', BYTES(""), text);
    return true;
}

static int base_of(char type)
{
    return type == 'b' ? 2 : type == 'o' ? 8 : type == 'x' || type == 'X' ? 16 : 10;
}

/*
 * With no type, Python keeps a ".0" on what is whole, and so turns to an exponent one digit sooner than %g.
 */
static void add_untyped(struct buffer *out, double magnitude, int precision)
{
    buffer_printf(out, "%.*g", precision, magnitude);
    if (memchr(out->data, '.', out->len) || memchr(out->data, 'e', out->len))
        return;
    if (out->len < (size_t)precision) {
        buffer_add_text(out, ".0");
        return;
    }

    size_t significant = out->len;

    while (significant > 1 && out->data[significant - 1] == '0')
        significant--;
    out->len = 0;
    buffer_printf(out, "%.*e", (int)significant - 1, magnitude);
}

static void add_real(struct buffer *out, const struct spec *spec, double magnitude)
{
    int precision = spec->has_precision ? (int)spec->precision : DEFAULT_PRECISION;
    int type = tolower((unsigned char)spec->type);

    if (!isfinite(magnitude) || (!type && !spec->has_precision))
        print_float(out, magnitude);
    else if (type == 'e')
        buffer_printf(out, spec->alternate ? "%#.*e" : "%.*e", precision, magnitude);
    else if (type == 'f' || type == '%')
        buffer_printf(out, spec->alternate ? "%#.*f" : "%.*f", precision,
                      type == '%' ? magnitude * 100 : magnitude);
    else if (type)
        buffer_printf(out, spec->alternate ? "%#.*g" : "%.*g", precision, magnitude);
    else
        add_untyped(out, magnitude, precision);
    if (type == '%')
        buffer_add_char(out, '%');
}

/*
 * Groups the leading digits of `plain`, with zeros before them until there are `least` and all is `width`
 * wide.
 */
static void add_grouped(struct buffer *out, const struct spec *spec, struct bytes plain, size_t least,
                        size_t width)
{
    int base = base_of(spec->type);
    size_t group = !spec->grouping ? SIZE_MAX : base == 10 ? 3 : 4;
    size_t digits = 0;

    while (digits < plain.len && number_digit(plain.data[digits]) < base)
        digits++;

    size_t count = digits > least ? digits : least;

    while (count && count + (count - 1) / group + plain.len - digits < width)
        count++;
    for (size_t left = count; left; left--) {
        buffer_add_char(out, left > digits ? '0' : plain.data[digits - left]);
        if (left > 1 && (left - 1) % group == 0)
            buffer_add_char(out, spec->grouping);
    }
    buffer_add(out, bytes_from(plain, digits));
}

static bool write_character(struct render *render, struct buffer *out, const struct spec *spec,
                            int64_t number)
{
    struct buffer character = {0};

    if (number < 0 || number > LAST_CHARACTER)
        return error_set(render->err, "no character has that number");
    utf8_encode(&character, (uint32_t)number);
    pad(out, spec, spec->align ? spec->align : '>', BYTES(""), buffer_bytes(&character));
    buffer_free(&character);
    return true;
}

static void write_digits(struct buffer *out, const struct spec *spec, bool negative, bool whole,
                         struct bytes plain)
{
    char prefix[3];
    size_t prefix_len = 0;
    struct buffer body = {0};

    if (negative || spec->sign)
        prefix[prefix_len++] = negative ? '-' : spec->sign;
    if (spec->alternate && base_of(spec->type) != 10) {
        prefix[prefix_len++] = '0';
        prefix[prefix_len++] = spec->type;
    }

    bool zeros = spec->align == '=' && bytes_is(spec->fill, "0") && spec->width > prefix_len;

    add_grouped(&body, spec, plain, whole ? spec->precision : 0, zeros ? spec->width - prefix_len : 0);
    for (size_t i = 0; isupper((unsigned char)spec->type) && i < body.len; i++)
        body.data[i] = (char)toupper((unsigned char)body.data[i]);
    pad(out, spec, spec->align ? spec->align : '>', (struct bytes){prefix, prefix_len}, buffer_bytes(&body));
    buffer_free(&body);
}

bool spec_write_number(struct render *render, struct buffer *out, const struct spec *spec,
                       const struct value *number)
{
    bool whole = number_is_whole(number) && strchr("bcdnoxX", spec->type);
    double real = value_number(number, 0);
    struct buffer plain = {0};

    if (!whole && !strchr("eEfFgGn%", spec->type))
        return error_set(render->err, "the format '%c' does not suit a %s", spec->type,
                         object_type_name(number));
    if (!render_has_room(render, out->len + (spec->width + spec->precision) * BYTES_PER_COLUMN, 1))
        return false;
    if (spec->type == 'c')
        return write_character(render, out, spec, number_clamped(number));
    if (whole)
        number_add_digits(&plain, render->arena, number, base_of(spec->type));
    else
        add_real(&plain, spec, fabs(real));
    write_digits(out, spec, signbit(real) && !isnan(real), whole, buffer_bytes(&plain));
    buffer_free(&plain);
    return true;
}

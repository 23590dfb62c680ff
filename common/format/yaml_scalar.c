/* YAML 1.1's scalars, but for Salt's rule that leading zeros do not make a number octal. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "common/format/yaml.h"

enum {
    /* Changing a number's base takes quadratic time, so a longer one stays text. */
    LONGEST_NUMBER = 4300,
};

#define DECIMAL "0123456789"

static bool is_spelled(struct bytes text, const char *lower, const char *mixed, const char *upper)
{
    return bytes_is(text, lower) || bytes_is(text, mixed) || bytes_is(text, upper);
}

static bool made_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

/* `digits` holds decimal digits, the least significant first. */
static void multiply_and_add(struct buffer *digits, unsigned factor, unsigned carry)
{
    for (size_t i = 0; i < digits->len; i++) {
        carry += (unsigned)digits->data[i] * factor;
        digits->data[i] = (char)(carry % 10);
        carry /= 10;
    }
    for (; carry; carry /= 10)
        buffer_add_char(digits, (char)(carry % 10));
}

/* Reads digits in `base`, and then any number of ":NN" in base 60. */
static struct value *read_integer(struct arena *arena, bool negative, const char *text, unsigned base)
{
    struct buffer digits = {0};

    for (; *text && *text != ':'; text++) {
        if (*text != '_')
            multiply_and_add(&digits, base, *text <= '9' ? *text - '0' : tolower(*text) - 'a' + 10);
    }
    for (char *end; *text == ':'; text = end)
        multiply_and_add(&digits, 60, strtoul(text + 1, &end, 10));

    char *spelled = arena_alloc(arena, digits.len + 3);

    spelled[0] = negative ? '-' : '0';
    spelled[1] = '0';
    for (size_t i = 0; i < digits.len; i++)
        spelled[2 + i] = (char)('0' + digits.data[digits.len - 1 - i]);
    buffer_free(&digits);
    return value_from_digits(arena, bytes_of(spelled));
}

static const char *skip_base_sixty(const char *text)
{
    while (text[0] == ':' && isdigit((unsigned char)text[1]))
        text += text[1] <= '5' && isdigit((unsigned char)text[2]) ? 3 : 2;
    return text;
}

static bool has_radix(const char *text, const char *prefix, const char *digits)
{
    return strncmp(text, prefix, 2) == 0 && made_of(text + 2, digits) && !made_of(text + 2, "_");
}

/* `sign` is '+', '-' or NUL, and `text` is what follows it. */
static struct value *as_integer(struct arena *arena, char sign, const char *text)
{
    bool negative = sign == '-';

    if (has_radix(text, "0b", "01_"))
        return read_integer(arena, negative, text + 2, 2);
    if (has_radix(text, "0x", DECIMAL "abcdefABCDEF_"))
        return read_integer(arena, negative, text + 2, 16);
    if (text[0] == '0')
        return made_of(text, "01234567_") ? read_integer(arena, negative, text, sign ? 8 : 10) : NULL;
    if (isdigit((unsigned char)text[0]) && !*skip_base_sixty(text + strspn(text, DECIMAL "_")))
        return read_integer(arena, negative, text, 10);
    return NULL;
}

static bool is_exponent(const char *text)
{
    return tolower((unsigned char)text[0]) == 'e' && (text[1] == '+' || text[1] == '-') && text[2] &&
           made_of(text + 2, DECIMAL);
}

static bool is_float(char sign, const char *text)
{
    bool starts_well = isdigit((unsigned char)text[0]) || (!sign && *text && isdigit((unsigned char)text[1]));
    const char *whole_end = text + strspn(text, DECIMAL "_");
    const char *point = skip_base_sixty(whole_end);

    if (!starts_well || text[0] == '_' || text[0] == ':' || *point != '.')
        return false;

    const char *end = point + 1 + strspn(point + 1, DECIMAL "_");

    return !*end || (point == whole_end && is_exponent(end));
}

/* Takes the underscores out of `text`. */
static double read_float(char *text)
{
    char *kept = text;

    for (const char *at = text; *at; at++) {
        if (*at != '_')
            *kept++ = *at;
    }
    *kept = '\0';

    double real = strtod(text, &text);

    while (*text == ':')
        real = real * 60 + strtod(text + 1, &text);
    return real;
}

static struct value *as_number(struct arena *arena, struct bytes scalar)
{
    if (scalar.len > LONGEST_NUMBER || !strchr(DECIMAL "+-.", scalar.data[0]) || bytes_has_nul(scalar))
        return NULL;

    char sign = scalar.data[0] == '+' || scalar.data[0] == '-' ? scalar.data[0] : '\0';
    char *text = arena_copy(arena, bytes_from(scalar, sign != '\0'));
    double unit = sign == '-' ? -1 : 1;

    if (is_spelled(bytes_of(text), ".inf", ".Inf", ".INF"))
        return value_float(arena, unit * INFINITY);
    if (is_spelled(scalar, ".nan", ".NaN", ".NAN"))
        return value_float(arena, NAN);
    if (is_float(sign, text))
        return value_float(arena, unit * read_float(text));
    return as_integer(arena, sign, text);
}

static struct value *as_constant(struct bytes text)
{
    if (text.len > strlen("false") || !strchr("~nNyYtTfFoO", text.data[0]))
        return NULL;
    if (is_spelled(text, "true", "True", "TRUE") || is_spelled(text, "yes", "Yes", "YES") ||
        is_spelled(text, "on", "On", "ON"))
        return value_bool(true);
    if (is_spelled(text, "false", "False", "FALSE") || is_spelled(text, "no", "No", "NO") ||
        is_spelled(text, "off", "Off", "OFF"))
        return value_bool(false);
    return bytes_is(text, "~") || is_spelled(text, "null", "Null", "NULL") ? value_null() : NULL;
}

struct value *yaml_plain_scalar(struct arena *arena, struct bytes text)
{
    struct value *value = text.len ? as_constant(text) : value_null();

    if (!value)
        value = as_number(arena, text);
    return value ? value : value_string(arena, text);
}

/* Defaults, conversions and numbers. */
#include "render/jinja/builtins/tables.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "render/jinja/iterator.h"
#include "render/jinja/member.h"
#include "render/jinja/number.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

enum {
    MOST_DECIMALS = 323, /* no double has a digit further right */
};

static const char size_letters[] = "bkmgtpezy";

static struct value *filter_default(const struct use *use)
{
    bool usable = !undefined_is(use->subject);

    if (usable && use_flag(use, "boolean") && !object_truth(use->render, use->subject, &usable))
        return NULL;
    return usable ? use->subject : use_value(use, "default_value");
}

static struct value *filter_unchanged(const struct use *use)
{
    return use->subject;
}

static struct value *filter_skip(const struct use *use)
{
    return value_text(use->arena, "");
}

/* float(value), or NULL. */
static struct value *as_real(struct arena *arena, const struct value *value)
{
    if (value_is_string(value))
        return number_parse_float(arena, value->text);
    return number_is(value) ? value_float(arena, value_number(value, 0)) : NULL;
}

static struct value *filter_int(const struct use *use)
{
    struct value *number = use->subject;

    if (!undefined_refuse(use->render, number))
        return NULL;
    if (value_is_string(number))
        number = number_parse_int(use->arena, number->text, use_int(use, "base"));
    if (!number || !number_is(number))
        number = as_real(use->arena, use->subject);
    number = number ? number_truncate(use->arena, number) : NULL;
    return number ? number : use_value(use, "default");
}

static struct value *filter_float(const struct use *use)
{
    struct value *real = as_real(use->arena, use->subject);

    return real ? real : use_value(use, "default");
}

static struct value *filter_to_num(const struct use *use)
{
    struct value *subject = use->subject;

    if (!value_is_string(subject)) {
        struct value *whole = number_is(subject) ? number_truncate(use->arena, subject) : NULL;

        return whole ? whole : use_fail(use, "its input must be text or a finite number");
    }

    struct value *number = number_parse(use->arena, subject->text);

    return number ? number : subject;
}

static struct value *filter_to_bool(const struct use *use)
{
    const struct value *subject = use->subject;
    struct bytes text = subject->type == VALUE_TEXT ? subject->text : BYTES("");

    if (number_is_whole(subject))
        return value_bool(number_clamped(subject) > 0);
    if (subject->type == VALUE_LIST || subject->type == VALUE_MAP)
        return value_bool(!subject->tuple && subject->count);
    return value_bool(bytes_is(text, "1") || (text.len == 3 && strncasecmp(text.data, "yes", 3) == 0) ||
                      (text.len == 4 && strncasecmp(text.data, "true", 4) == 0));
}

static struct value *filter_is_hex(const struct use *use)
{
    return value_bool(number_parse_int(use->arena, value_content(use->subject), 16) != NULL);
}

static struct value *filter_abs(const struct use *use)
{
    return operator_abs(use->render, use->subject);
}

/* To the nearest, and a tie to the even digit. printf rounds the exact binary value, as Python does. */
static struct value *round_nearest(const struct use *use, int64_t precision)
{
    double real = value_number(use->subject, 0);
    bool whole = number_is_whole(use->subject);

    if (whole && precision >= 0)
        return number_truncate(use->arena, use->subject);
    if (precision >= 0) {
        int decimals = precision < MOST_DECIMALS ? (int)precision : MOST_DECIMALS;

        return value_float(use->arena, strtod(arena_printf(use->arena, "%.*f", decimals, real), NULL));
    }

    double unit = pow(10, -(double)precision);
    struct value *rounded = value_float(use->arena, isfinite(unit) ? nearbyint(real / unit) * unit : 0);

    return whole && isfinite(rounded->real) ? number_truncate(use->arena, rounded) : rounded;
}

static struct value *filter_round(const struct use *use)
{
    struct bytes method = use_text(use, "method");
    int64_t precision = use_int(use, "precision");
    double scale = pow(10, (double)precision);
    double scaled = value_number(use->subject, 0) * scale;

    if (bytes_is(method, "common"))
        return round_nearest(use, precision);
    if (!bytes_is(method, "ceil") && !bytes_is(method, "floor"))
        return use_fail(use, "method must be common, ceil or floor");
    return value_float(use->arena, (bytes_is(method, "ceil") ? ceil(scaled) : floor(scaled)) / scale + 0.0);
}

static struct value *filter_filesizeformat(const struct use *use)
{
    static const char prefixes[] = "kMGTPEZY";
    const struct value *real = as_real(use->arena, use->subject);
    bool binary = use_flag(use, "binary");
    double base = binary ? 1024 : 1000;
    size_t power = 1;

    if (!real)
        return use_fail(use, "its input must be a number");
    if (real->real < base)
        return value_printf(use->arena, "%.0f Byte%s", trunc(real->real) + 0.0, real->real == 1 ? "" : "s");
    while (power < strlen(prefixes) && real->real >= pow(base, (double)power + 1))
        power++;
    return value_printf(use->arena, "%.1f %c%s", base * real->real / pow(base, (double)power + 1),
                        binary && power == 1 ? 'K' : prefixes[power - 1], binary ? "iB" : "B");
}

/* How many bytes a unit such as "k", "mb" or "gib" stands for; 0 if it is none. */
static double unit_size(struct bytes unit, bool metric)
{
    const char *letter = unit.len && unit.data[0] ? strchr(size_letters, unit.data[0]) : NULL;
    struct bytes ending = bytes_from(unit, 1);

    if (!letter ||
        (ending.len && (letter == size_letters || (!bytes_is(ending, "b") && !bytes_is(ending, "ib")))))
        return 0;
    return pow(metric && bytes_is(ending, "b") ? 1000 : 1024, (double)(letter - size_letters));
}

static struct value *filter_human_to_bytes(const struct use *use)
{
    const char *text = arena_copy(use->arena, bytes_trim(use->subject->text));
    size_t digits = strspn(text, "0123456789.");
    struct bytes unit = bytes_trim(bytes_of(text + digits));
    struct buffer lowered = {0};

    text_add_in_case(&lowered, unit.len ? unit : use_text(use, "default_unit"), CASE_LOWER);

    double amount = value_number(number_parse_float(use->arena, (struct bytes){text, digits}), 0);
    double size = amount * unit_size(buffer_finish(&lowered, use->arena), use_flag(use, "handle_metric"));

    return number_truncate(use->arena, value_float(use->arena, isfinite(size) ? size : 0));
}

static struct value *filter_length(const struct use *use)
{
    const struct value *subject = use->subject;

    if (value_is_string(subject))
        return value_int(use->arena, (int64_t)text_length(subject));
    if (subject->type == VALUE_LIST || subject->type == VALUE_MAP)
        return value_int(use->arena, subject->count);
    return undefined_is(subject) ? value_int(use->arena, 0)
                                 : use_fail(use, "a %s has no length", object_type_name(subject));
}

static struct value *filter_attr(const struct use *use)
{
    return member_attribute_only(use->render, use->subject, use_value(use, "name"));
}

static struct value *filter_method_call(const struct use *use)
{
    struct value *method = member_attribute_only(use->render, use->subject, use_value(use, "f_name"));
    const struct inputs inputs = {*use_value(use, "args"), use_value(use, "kwargs")};

    if (!method)
        return NULL;
    return undefined_is(method) ? value_null() : object_call(use->render, method, &inputs);
}

static struct value *filter_is_list(const struct use *use)
{
    return value_bool(object_is_list(use->subject));
}

static struct value *filter_is_iter(const struct use *use)
{
    return value_bool(use->subject->type != VALUE_TEXT && iterator_accepts(use->subject));
}

static struct value *method_is_integer(const struct use *use)
{
    double real = value_number(use->subject, 0);

    return value_bool(isfinite(real) && real == trunc(real));
}

static struct value *method_bit_length(const struct use *use)
{
    struct buffer bits = {0};

    if (!number_is_whole(use->subject))
        return use_fail(use, "a float has no such method");
    if (value_truthy(use->subject))
        number_add_digits(&bits, use->arena, use->subject, 2);
    return value_int(use->arena, (int64_t)buffer_finish(&bits, use->arena).len);
}

#define DEFAULT_PARAMETERS WITH({"default_value", TAKES_ANY, OR_TEXT("")}, FLAG("boolean"))

const struct builtin basic_filters[] = {
    {"default", filter_default, TAKES_ANY, DEFAULT_PARAMETERS},
    {"d", filter_default, TAKES_ANY, DEFAULT_PARAMETERS},
    {"length", filter_length, TAKES_DEFINED},
    {"count", filter_length, TAKES_DEFINED},
    {"int", filter_int, TAKES_DEFINED,
     WITH({"default", TAKES_ANY, OR_INT(0)}, {"base", TAKES_INT, OR_INT(10)})},
    {"float", filter_float, TAKES_DEFINED, WITH({"default", TAKES_ANY, OR_FLOAT(0)})},
    {"string", filter_unchanged, TAKES_SHOWN},
    {"skip", filter_skip, TAKES_ANY},
    {"to_bool", filter_to_bool, TAKES_ANY},
    {"to_num", filter_to_num, TAKES_DEFINED},
    {"str_to_num", filter_to_num, TAKES_DEFINED},
    {"is_hex", filter_is_hex, TAKES_ANY},
    {"is_list", filter_is_list, TAKES_ANY},
    {"is_iter", filter_is_iter, TAKES_DEFINED},
    {"abs", filter_abs, TAKES_NUMBER},
    {"round", filter_round, TAKES_NUMBER,
     WITH({"precision", TAKES_INT, OR_INT(0)}, {"method", TAKES_TEXT, OR_TEXT("common")})},
    {"filesizeformat", filter_filesizeformat, TAKES_DEFINED, WITH(FLAG("binary"))},
    {"human_to_bytes", filter_human_to_bytes, TAKES_SHOWN,
     WITH({"default_unit", TAKES_TEXT, OR_TEXT("B")}, FLAG("handle_metric"))},
    {"attr", filter_attr, TAKES_ANY, WITH({"name", TAKES_TEXT})},
    {"method_call", filter_method_call, TAKES_DEFINED, WITH({"f_name", TAKES_TEXT}, REST, KEYWORDS)},
    {0},
};

const struct builtin number_methods[] = {
    {"is_integer", method_is_integer},
    {"bit_length", method_bit_length},
    {0},
};

#include "render/jinja/number.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "crypto/bignum.h"

enum {
    LARGEST_BASE = 36,
};

int64_t number_clamped(const struct value *whole)
{
    if (whole->type == VALUE_BIG_INT)
        return whole->text.data[0] == '-' ? INT64_MIN : INT64_MAX;
    return whole->type == VALUE_BOOL ? whole->boolean : whole->integer;
}

int number_digit(char character)
{
    if (isdigit((unsigned char)character))
        return character - '0';
    return isalpha((unsigned char)character) ? tolower((unsigned char)character) - 'a' + 10 : LARGEST_BASE;
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result)
{
    for (*result = 1; exponent; exponent >>= 1) {
        if (exponent & 1 && __builtin_mul_overflow(*result, base, result))
            return true;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return true;
    }
    return false;
}

static bool overflows(enum operation operation, int64_t left, int64_t right, int64_t *result)
{
    if (operation == OPERATOR_ADD)
        return __builtin_add_overflow(left, right, result);
    if (operation == OPERATOR_SUBTRACT)
        return __builtin_sub_overflow(left, right, result);
    if (operation == OPERATOR_MULTIPLY)
        return __builtin_mul_overflow(left, right, result);
    if (operation == OPERATOR_POWER)
        return power_overflows(left, right, result);
    if (left == INT64_MIN || right == 0)
        return true;

    bool rounded_up = left % right != 0 && (left < 0) != (right < 0);

    *result =
        operation == OPERATOR_MODULO ? left % right + (rounded_up ? right : 0) : left / right - rounded_up;
    return false;
}

/* NULL if the result is too large. */
static struct value *apply_whole(struct arena *arena, enum operation operation, const struct value *left,
                                 const struct value *right)
{
    static const enum bignum_operation big[] = {
        [OPERATOR_ADD] = BIGNUM_ADD,           [OPERATOR_SUBTRACT] = BIGNUM_SUBTRACT,
        [OPERATOR_MULTIPLY] = BIGNUM_MULTIPLY, [OPERATOR_FLOOR_DIVIDE] = BIGNUM_DIVIDE,
        [OPERATOR_MODULO] = BIGNUM_MODULO,     [OPERATOR_POWER] = BIGNUM_POWER,
    };
    int64_t result;

    if (left->type == VALUE_BIG_INT || right->type == VALUE_BIG_INT ||
        overflows(operation, number_clamped(left), number_clamped(right), &result))
        return bignum_apply(arena, big[operation], left, right);
    return value_int(arena, result);
}

static double floored_remainder(double left, double right)
{
    double remainder = fmod(left, right);

    if (remainder == 0)
        return copysign(0, right);
    return (remainder < 0) != (right < 0) ? remainder + right : remainder;
}

static double apply_real(enum operation operation, double left, double right)
{
    switch (operation) {
    case OPERATOR_ADD:
        return left + right;
    case OPERATOR_SUBTRACT:
        return left - right;
    case OPERATOR_MULTIPLY:
        return left * right;
    case OPERATOR_DIVIDE:
        return left / right;
    case OPERATOR_FLOOR_DIVIDE:
        return copysign(round((left - floored_remainder(left, right)) / right), left / right);
    case OPERATOR_MODULO:
        return floored_remainder(left, right);
    default:
        return pow(left, right);
    }
}

struct value *number_apply(struct render *render, enum operation operation, const struct value *left,
                           const struct value *right)
{
    bool divides =
        operation == OPERATOR_DIVIDE || operation == OPERATOR_FLOOR_DIVIDE || operation == OPERATOR_MODULO;
    bool inverts = operation == OPERATOR_POWER && value_number(right, 0) < 0;

    if ((divides && !value_truthy(right)) || (inverts && !value_truthy(left)))
        return render_fail(render, "division by zero");
    if (number_is_whole(left) && number_is_whole(right) && operation != OPERATOR_DIVIDE && !inverts) {
        struct value *whole = apply_whole(render->arena, operation, left, right);

        return whole ? whole
                     : render_fail(render, "the number would have more than %d bits", BIGNUM_MAX_BITS);
    }

    double real = apply_real(operation, value_number(left, 0), value_number(right, 0));

    if (operation == OPERATOR_POWER && !isfinite(real))
        return render_fail(render, "the power is too large, or not a real number");
    return value_float(render->arena, real);
}

struct value *number_negate(struct arena *arena, const struct value *number)
{
    if (number->type == VALUE_FLOAT)
        return value_float(arena, -number->real);
    if (number->type != VALUE_BIG_INT) {
        int64_t integer = number_clamped(number);

        return integer == INT64_MIN ? value_from_digits(arena, BYTES("9223372036854775808"))
                                    : value_int(arena, -integer);
    }
    if (number->text.data[0] == '-')
        return value_from_digits(arena, bytes_from(number->text, 1));
    return value_from_digits(arena, bytes_of(arena_printf(arena, "-%s", number->text.data)));
}

/* Takes a prefix such as 0x off `digits` if it suits `base`, and gives the base to read them in. */
static int64_t take_prefix(struct bytes *digits, int64_t base)
{
    int letter = digits->len > 2 && digits->data[0] == '0' ? tolower((unsigned char)digits->data[1]) : 0;
    int64_t named = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;

    if (named && (base == 0 || base == named)) {
        *digits = bytes_from(*digits, digits->data[2] == '_' ? 3 : 2);
        return named;
    }
    if (base)
        return base;
    return bytes_starts_with(*digits, BYTES("0")) ? 1 : 10; /* only zeros may follow a leading zero */
}

static bool separates_digits(struct bytes text, size_t position, int64_t base)
{
    return text.data[position] == '_' && position && position + 1 < text.len &&
           number_digit(text.data[position - 1]) < base && number_digit(text.data[position + 1]) < base;
}

static struct value *shift_in(struct arena *arena, struct value *number, int64_t base, int digit)
{
    int64_t shifted;

    if (number->type == VALUE_INT && !__builtin_mul_overflow(number->integer, base, &shifted) &&
        !__builtin_add_overflow(shifted, digit, &shifted)) {
        number->integer = shifted;
        return number;
    }
    number = bignum_apply(arena, BIGNUM_MULTIPLY, number, value_int(arena, base));
    return number ? bignum_apply(arena, BIGNUM_ADD, number, value_int(arena, digit)) : NULL;
}

struct value *number_parse_int(struct arena *arena, struct bytes text, int64_t base)
{
    struct bytes digits = bytes_trim(text);
    bool negative = bytes_starts_with(digits, BYTES("-"));

    if (base < 0 || base == 1 || base > LARGEST_BASE)
        return NULL;
    digits = bytes_from(digits, negative || bytes_starts_with(digits, BYTES("+")));
    base = take_prefix(&digits, base);

    struct value *number = digits.len ? value_int(arena, 0) : NULL;

    for (size_t i = 0; number && i < digits.len; i++) {
        int digit = number_digit(digits.data[i]);

        if (!separates_digits(digits, i, base))
            number = digit < base ? shift_in(arena, number, base, digit) : NULL;
    }
    return number && negative ? number_negate(arena, number) : number;
}

struct value *number_parse_float(struct arena *arena, struct bytes text)
{
    struct bytes trimmed = bytes_trim(text);
    char *plain = arena_alloc(arena, trimmed.len + 1);
    size_t len = 0;
    char *end;

    for (size_t i = 0; i < trimmed.len; i++) {
        if (!separates_digits(trimmed, i, 10))
            plain[len++] = trimmed.data[i];
    }

    double real = strtod(plain, &end);

    return len && end == plain + len && !strpbrk(plain, "xX(") ? value_float(arena, real) : NULL;
}

struct value *number_parse(struct arena *arena, struct bytes text)
{
    struct value *whole = number_parse_int(arena, text, 10);

    return whole ? whole : number_parse_float(arena, text);
}

struct value *number_truncate(struct arena *arena, const struct value *number)
{
    if (number->type == VALUE_BIG_INT)
        return (struct value *)number;
    if (number->type != VALUE_FLOAT)
        return value_int(arena, number_clamped(number));
    return isfinite(number->real)
               ? value_from_digits(arena, bytes_of(arena_printf(arena, "%.0f", trunc(number->real))))
               : NULL;
}

void number_add_digits(struct buffer *out, struct arena *arena, const struct value *whole, int base)
{
    const struct value divisor = {.type = VALUE_INT, .integer = base};
    size_t start = out->len;

    if (value_number(whole, 0) < 0)
        whole = number_negate(arena, whole);
    if (whole->type == VALUE_BIG_INT && base == 10) {
        buffer_add(out, whole->text);
        return;
    }
    do {
        const struct value *digit = apply_whole(arena, OPERATOR_MODULO, whole, &divisor);

        buffer_add_char(out, "0123456789abcdef"[digit->integer]);
        whole = apply_whole(arena, OPERATOR_FLOOR_DIVIDE, whole, &divisor);
    } while (value_truthy(whole));
    for (size_t left = start, right = out->len - 1; left < right; left++, right--) {
        char digit = out->data[left];

        out->data[left] = out->data[right];
        out->data[right] = digit;
    }
}

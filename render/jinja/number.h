/* Numbers as Python has them. A bool is a number too. */
#pragma once

#include "render/jinja/operator.h"

static inline bool number_is(const struct value *value)
{
    return value->type >= VALUE_BOOL && value->type <= VALUE_FLOAT;
}

static inline bool number_is_whole(const struct value *value)
{
    return value->type >= VALUE_BOOL && value->type <= VALUE_BIG_INT;
}

/* Of a whole number. One beyond 64 bits gives the nearest that fits. */
int64_t number_clamped(const struct value *whole);
/* What a digit or a letter is worth; more than any base for other characters. */
int number_digit(char character);

/* int(text, base) and float(text); NULL where Python refuses. */
struct value *number_parse_int(struct arena *arena, struct bytes text, int64_t base);
struct value *number_parse_float(struct arena *arena, struct bytes text);
/* The first of those two that takes the text, or NULL. */
struct value *number_parse(struct arena *arena, struct bytes text);
/* int(number); NULL for an infinity or NaN. */
struct value *number_truncate(struct arena *arena, const struct value *number);
/* The digits of a whole number, without its sign. */
void number_add_digits(struct buffer *out, struct arena *arena, const struct value *whole, int base);

/* One of the arithmetic operations, on two numbers. */
struct value *number_apply(struct render *render, enum operation operation, const struct value *left,
                           const struct value *right);
NEVER_NULL struct value *number_negate(struct arena *arena, const struct value *number);

/* Python's operators, on values of any type. */
#pragma once

#include "render/jinja/render.h"

enum operation {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_POWER,
    OPERATOR_JOIN, /* ~ */
    /* Comparisons */
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_OR_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_OR_EQUAL,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
};

struct value *operator_apply(struct render *render, enum operation operation, struct value *left,
                             struct value *right);
/* A plus or a minus before `operand`. */
struct value *operator_sign(struct render *render, enum operation operation, struct value *operand);
struct value *operator_abs(struct render *render, struct value *operand);
bool operator_compare(struct render *render, enum operation operation, struct value *left,
                      struct value *right, bool *holds);
/* The position of the first item that equals `wanted`, or else the list's length. */
bool operator_find(struct render *render, const struct value *list, struct value *wanted, size_t *position);

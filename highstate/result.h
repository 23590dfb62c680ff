/* What a state function returns: {result, comment, changes}. The run adds the rest. */
#pragma once

#include "common/value/value.h"

enum result_kind {
    RESULT_FAILED,
    RESULT_GOOD,
    RESULT_PENDING, /* a dry run's: it would change something */
};

/* With no changes yet. */
NEVER_NULL struct value *result_new(struct arena *arena, enum result_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void result_set_kind(struct value *result, enum result_kind kind);

enum result_kind result_kind(const struct value *result);
bool result_has_changes(const struct value *result);

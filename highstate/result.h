/*
 * A state function's result: {result, comment, changes}. The run adds the rest. A function may also fail as
 * any other does, with NULL; the error is then its comment.
 */
#pragma once

#include "common/registry/call.h"

enum result_kind {
    RESULT_FAILED,
    RESULT_GOOD,
    RESULT_PENDING, /* under test=True: it would change something */
};

/* With no changes yet. */
NEVER_NULL struct value *result_new(struct arena *arena, enum result_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void result_set_kind(struct value *result, enum result_kind kind);

void result_set_duration(struct value *result, double seconds);
/* Hides the credentials of the URLs in it. */
void result_redact(struct value *result);
/* For `no_log`: hides its name, also as a key of its changes, and every value that could quote a secret. */
void result_mask(struct value *result);

enum result_kind result_kind(const struct value *result);
bool result_has_changes(const struct value *result);

/* The map of its changes, to add to. */
struct value *result_changes(const struct value *result);
/* Sets changes[key] to {old, new}. NULL stands for None. */
void result_record_change(struct value *result, const char *key, const struct value *old,
                          const struct value *new);

/* Whether the state is only to predict, as under test=True. */
static inline bool call_is_test(const struct call *call)
{
    return call->host->config->test;
}

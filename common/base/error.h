/*
 * Errors: why something failed, in words that name the thing and the cause. Whoever handles an error logs
 * it, once.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "common/base/alloc.h"

struct error {
    int code; /* errno, if a system call failed; otherwise 0 */
    char text[4096];
};

void error_vformat(struct error *err, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_false(void)
{
    return false;
}

/* Each is false, so that a function fails with `return error_set(...)`. As macros, analysers see that too. */
#define error_set(err, ...) (error_format(err, __VA_ARGS__), error_false())
/* Adds ": " and the words for errno. */
#define error_errno(err, ...) (error_format_errno(err, __VA_ARGS__), error_false())
/* Puts a caller's context, and ": ", before what `err` holds. */
#define error_prefix(err, ...) (error_format_prefix(err, __VA_ARGS__), error_false())

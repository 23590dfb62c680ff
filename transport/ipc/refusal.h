/*
 * Codes for the refusals that a caller must tell apart. One is kept in the `code` of a struct error, and
 * travels by its name with an IPC refusal. A process of an older release sends none, which makes a plain
 * refusal.
 */
#pragma once

#include "common/base/error.h"

enum refusal {
    REFUSAL_NOT_AUTHENTICATED = 4096, /* above every errno */
    REFUSAL_NOT_AUTHORIZED,
    REFUSAL_UNAVAILABLE, /* busy, not ready, or without a quorum: another try may succeed */
};

/* NULL for any other code. */
const char *refusal_name(int code);
/* 0 for NULL, and for a name that a later release has added. */
int refusal_from_name(const char *name);

/*
 * As error_format, with the code. The first two codes prefix the text with words that older clients look for.
 */
void refusal_format(struct error *err, enum refusal code, const char *format, ...) PRINTF_LIKE(3, 4);
#define refusal_set(err, code, ...) (refusal_format(err, code, __VA_ARGS__), error_false())

/* Showing where in a file an error lies. */
#pragma once

#include "common/base/bytes.h"
#include "common/base/error.h"

/* Turns the cause in `err` into "NAME, line N: cause", followed by the lines of `text` around that one. */
void excerpt_locate(struct error *err, const char *name, struct bytes text, size_t line);
/* Adds a last line. */
void excerpt_note(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Words as a POSIX shell quotes them, like Python's shlex. Nothing is expanded. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* A list of texts. The error does not repeat `line`, which may hold a secret. */
struct value *shell_split(struct arena *arena, struct bytes line, struct error *err);
/* Appends `word` so that a shell reads it back as one word. */
void shell_quote(struct buffer *out, struct bytes word);

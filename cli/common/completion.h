/* A shell's completion for a program, made from its table of flags and its usage. */
#pragma once

#include "cli/common/flags.h"

/* False for a shell other than bash and zsh. */
bool completion_print(struct arena *arena, const struct program *program, const char *shell);

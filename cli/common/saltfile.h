/* A Saltfile: defaults for each program's flags. */
#pragma once

#include "cli/common/flags.h"

/* The program's section, under Salt's name for it or its own; empty without one. `named` may be NULL. */
const struct value *saltfile_read(struct arena *arena, const char *named, const struct program *program,
                                  struct error *err);

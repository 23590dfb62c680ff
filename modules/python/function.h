/* A Python function as a row of a module's table, so that it is bound and documented like any other. */
#pragma once

#include "common/registry/custom.h"

/* From Python's description, {name: {params, help, outputter}}, which must live as long as the rows. */
NEVER_NULL const struct function *function_rows(struct arena *arena, enum custom_kind kind,
                                                const char *module, const struct value *described);

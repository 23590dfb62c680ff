/* Custom modules, as rows that a registry can call. Python starts only for a name that a file may hold. */
#pragma once

#include "common/registry/custom.h"

extern const struct custom_source python_modules;

/* Whether any Python file could give that kind of module. */
bool catalog_has_files(const struct config *config, enum custom_kind kind);
/*
 * Call it when files have changed, or what their __virtual__ looks for. Rows that were handed out stay
 * valid.
 */
void catalog_forget(void);

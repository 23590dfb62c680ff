#include "modules/modules.h"
#include "modules/python/catalog.h"

#define MODULE(name) extern const struct module state_##name;
#include "states.inc"
#undef MODULE

static const struct module *const modules[] = {
#define MODULE(name) &state_##name,
#include "states.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry state_registry = {modules, &python_modules, CUSTOM_STATES};

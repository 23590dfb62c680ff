/* The registry of the state modules in modules/states/. */
#include "modules/modules.h"
#include "modules/python/catalog.h"

#define PROVIDER(name) extern const struct module state_##name;
#include "modules/states.inc"
#undef PROVIDER

static const struct module *const modules[] = {
#define PROVIDER(name) &state_##name,
#include "modules/states.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry state_registry = {modules, &python_modules, CUSTOM_STATES};

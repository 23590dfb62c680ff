/* The registry of the returners in modules/returners/. */
#include "modules/modules.h"
#include "modules/python/catalog.h"

#define PROVIDER(name) extern const struct module returner_##name;
#include "modules/returners.inc"
#undef PROVIDER

static const struct module *const modules[] = {
#define PROVIDER(name) &returner_##name,
#include "modules/returners.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry returner_registry = {modules, &python_modules, CUSTOM_RETURNERS};

#include "modules/modules.h"
#include "modules/python/catalog.h"

#define MODULE(name) extern const struct module returner_##name;
#include "returners.inc"
#undef MODULE

static const struct module *const modules[] = {
#define MODULE(name) &returner_##name,
#include "returners.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry returner_registry = {modules, &python_modules, CUSTOM_RETURNERS};

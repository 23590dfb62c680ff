#include "modules/modules.h"
#include "modules/python/catalog.h"

#define MODULE(name) extern const struct module runner_##name;
#include "runners.inc"
#undef MODULE

static const struct module *const modules[] = {
#define MODULE(name) &runner_##name,
#include "runners.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry runner_registry = {modules, &python_modules, CUSTOM_RUNNERS};

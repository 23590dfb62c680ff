/* The registry of the runner modules in modules/runners/. */
#include "modules/modules.h"
#include "modules/python/catalog.h"

#define PROVIDER(name) extern const struct module runner_##name;
#include "modules/runners.inc"
#undef PROVIDER

static const struct module *const modules[] = {
#define PROVIDER(name) &runner_##name,
#include "modules/runners.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry runner_registry = {modules, &python_modules, CUSTOM_RUNNERS};

/* The registry of the execution modules in modules/exec/. */
#include "modules/modules.h"
#include "modules/python/catalog.h"

#define PROVIDER(name) extern const struct module exec_##name;
#include "modules/exec.inc"
#undef PROVIDER

static const struct module *const modules[] = {
#define PROVIDER(name) &exec_##name,
#include "modules/exec.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry exec_registry = {modules, &python_modules, CUSTOM_MODULES};

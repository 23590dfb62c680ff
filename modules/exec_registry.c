#include "modules/modules.h"
#include "modules/python/catalog.h"

#define MODULE(name) extern const struct module exec_##name;
#include "exec.inc"
#undef MODULE

static const struct module *const modules[] = {
#define MODULE(name) &exec_##name,
#include "exec.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry exec_registry = {modules, &python_modules, CUSTOM_MODULES};

/* The registry of the wheel modules in modules/wheel/. */
#include "modules/modules.h"

#define PROVIDER(name) extern const struct module wheel_##name;
#include "modules/wheel.inc"
#undef PROVIDER

static const struct module *const modules[] = {
#define PROVIDER(name) &wheel_##name,
#include "modules/wheel.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry wheel_registry = {modules};

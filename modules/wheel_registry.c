#include "modules/modules.h"

#define MODULE(name) extern const struct module wheel_##name;
#include "wheel.inc"
#undef MODULE

static const struct module *const modules[] = {
#define MODULE(name) &wheel_##name,
#include "wheel.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

const struct registry wheel_registry = {modules};

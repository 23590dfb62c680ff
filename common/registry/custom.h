/* Modules that are not built in, as a registry sees them. modules/python/ provides them. */
#pragma once

#include "common/registry/host.h"

enum custom_kind {
    CUSTOM_BEACONS,
    CUSTOM_ENGINES,
    CUSTOM_GRAINS,
    CUSTOM_MODULES,
    CUSTOM_PILLAR,
    CUSTOM_RENDERERS,
    CUSTOM_RESOURCES,
    CUSTOM_RETURNERS,
    CUSTOM_RUNNERS,
    CUSTOM_STATES,
    CUSTOM_TOPS,
    CUSTOM_UTILS,
    CUSTOM_KIND_COUNT,
};

/* How much of a wanted name is built in, which decides how far a search for it goes. */
enum built_in {
    BUILT_IN_NOTHING,
    BUILT_IN_MODULE,
    BUILT_IN_FUNCTION,
};

struct custom_module {
    const struct function *functions; /* ends with a row that has no name; NULL if there is no such module */
    const char *absence;              /* why a file that should have given it did not, or NULL */
};

struct custom_source {
    struct custom_module (*find)(struct host *host, enum custom_kind kind, struct bytes module,
                                 enum built_in built_in);
    /* Appends every "module.function". */
    void (*list)(struct host *host, enum custom_kind kind, struct value *names);
    /* What the modules look for when they load may have changed. */
    void (*forget)(void);
};

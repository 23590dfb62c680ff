/* The directories in which each kind of custom module is looked for. */
#pragma once

#include "common/registry/custom.h"

struct module_kind {
    const char *name;   /* of its directory in extension_modules, and after an underscore in the file roots */
    const char *option; /* that lists further directories */
    double timeout;     /* the seconds that loading or calling one may take, or 0 for no limit */
};

extern const struct module_kind module_kinds[CUSTOM_KIND_COUNT];

/* In Salt's order: the first directory that has a file of some name wins. */
NEVER_NULL struct value *module_dirs_of_kind(struct arena *arena, const struct config *config,
                                             enum custom_kind kind);
/* {name: path} of the files in those directories that end in `suffix`. For ".py", packages count too. */
NEVER_NULL struct value *module_dirs_files(struct arena *arena, const struct config *config,
                                           enum custom_kind kind, const char *suffix);

/* The alternatives system of Debian or Red Hat. */
#pragma once

#include "system/tool.h"

struct alternative {
    const char *current; /* or NULL */
    bool is_automatic;
    struct value *priorities; /* {path: its priority} */
};

/* A name that is unknown has no paths. */
bool alternative_read(struct call *call, const char *name, struct alternative *alternative);
/* What update-alternatives --display prints. */
const char *alternative_display(struct call *call, const char *name);
/* Runs --VERB with the call's arguments: install, remove, set or auto. */
const char *alternative_change(struct call *call, const char *verb);

#define ALTERNATIVE_PATH REQUIRED("name", PARAM_CSTRING), REQUIRED("path", PARAM_CSTRING)
/* clang-format off */
#define ALTERNATIVE_INSTALL             \
    REQUIRED("name", PARAM_CSTRING),    \
    REQUIRED("link", PARAM_CSTRING),    \
    REQUIRED("path", PARAM_CSTRING),    \
    REQUIRED("priority", PARAM_CSTRING)
/* clang-format on */

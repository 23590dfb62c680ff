/* The requests that Python code can make of Brine, such as a call through __salt__. */
#pragma once

#include "common/registry/host.h"

typedef struct value *python_service(struct host *host, struct arena *arena, const struct value *body,
                                     struct error *err);

struct python_service_row {
    const char *name;
    python_service *serve;
    bool may_block;
};

/* Ends with a row that has no name. */
extern const struct python_service_row python_services[];

/* NULL for an unknown name. */
const struct python_service_row *python_service_named(const char *name);

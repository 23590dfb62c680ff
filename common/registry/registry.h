/* Calling functions by name. */
#pragma once

#include "common/registry/host.h"

struct module;

struct registry {
    const struct module *const *modules; /* ends with NULL */
};

enum outcome_kind {
    OUTCOME_RETURNED,
    OUTCOME_UNKNOWN_FUNCTION,
    OUTCOME_BAD_ARGUMENTS,
    OUTCOME_FAILED,
};

/* A call's end, as a job reports it. */
struct outcome {
    enum outcome_kind kind;
    struct value *value; /* the result, or else the message, worded as Salt words it */
    int retcode;
    bool success;
    const char *outputter; /* the one that suits the result, or NULL */
};

/* `arguments` is a list in which, as on the wire, a map with `__kwarg__: True` holds keywords. */
struct outcome registry_run(const struct registry *registry, struct host *host, struct arena *arena,
                            const char *name, const struct value *arguments);

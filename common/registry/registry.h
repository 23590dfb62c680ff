/* Calling functions by name. */
#pragma once

#include "common/registry/custom.h"

struct function;
struct module;

struct registry {
    const struct module *const *modules; /* ends with NULL */
    const struct custom_source *custom;  /* whose functions come before those; or NULL */
    enum custom_kind kind;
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
    struct value *value; /* the result, or else the message */
    int retcode;
    bool success;
    const char *outputter; /* the one that suits the result, or NULL */
    const char *cause;     /* unless it returned: the message without a job's "ERROR: " or the like */
};

/* `arguments` is a list in which, as on the wire, a map with `__kwarg__: True` holds keywords. */
struct outcome registry_run(const struct registry *registry, struct host *host, struct arena *arena,
                            const char *name, const struct value *arguments);

/* For templates and other functions. `args` and `kwargs` may be NULL. The caller may change the result. */
struct value *registry_call(const struct registry *registry, struct host *host, struct arena *arena,
                            const char *name, const struct value *args, const struct value *kwargs,
                            struct error *err);

/* The function that "module.function" means, through an alias too, or NULL. */
const struct function *registry_find(const struct registry *registry, struct host *host, const char *name);
bool registry_has_module(const struct registry *registry, struct host *host, const char *name);
/* The `flags` of the built-in module of that name, or 0. */
unsigned registry_module_flags(const struct registry *registry, const char *name);
/* Every "module.function", sorted. */
struct value *registry_names(const struct registry *registry, struct host *host, struct arena *arena);
/* Why there is no such function, or the real name that a mistyped one resembles. */
const char *registry_absence(const struct registry *registry, struct host *host, struct arena *arena,
                             const char *name);

/* The same registry without its custom modules. */
static inline struct registry registry_built_in(const struct registry *registry)
{
    return (struct registry){registry->modules, NULL, registry->kind};
}

/* For a kind whose built-in members are not functions: only its custom modules. */
struct registry registry_custom(const struct host *host, enum custom_kind kind);

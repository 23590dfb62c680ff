/*
 * Refusing a state for an unknown argument that looks like a guard, or for any unknown argument if the state
 * deletes.
 */
#pragma once

#include "common/registry/module.h"
#include "common/registry/registry.h"

/* A state as it is written. */
struct state_arguments {
    const struct registry *states;
    const struct function *function;
    const struct value *all; /* a map, such as its low data */
};

bool arguments_declared(const struct function *function, struct bytes name);
/* Why the state is refused for that argument, or NULL. */
const char *arguments_refusal(struct arena *arena, const struct state_arguments *state,
                              struct entry argument);

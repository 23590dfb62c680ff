/*
 * The functions that a call would call in turn, by names or code in its arguments. ACLs and module limits
 * check those functions too.
 */
#pragma once

#include "common/format/arguments.h"
#include "common/registry/module.h"

enum callee_kind {
    CALLEE_FUNCTION,
    CALLEE_STATE,
    CALLEE_RUNNER,
    CALLEE_WHEEL,
};

struct callee {
    enum callee_kind kind;
    const char *name;
    struct arguments given;
    bool has_unknown_arguments; /* then `given` is empty */
    bool stands_for_code;       /* it is cmd.run, in the place of something that could do as much */
    bool is_in_template;        /* which may never reach it, or mean a state by it */
    /* If it runs on other minions than its caller: */
    const struct value *tgt;
    const struct value *tgt_type;
    struct callee *next;
};

/* One step deep, or NULL. `row` is that of `caller`, or NULL for a function that Brine lacks. */
struct callee *callees_of(struct arena *arena, const struct callee *caller, const struct function *row);

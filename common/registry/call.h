/* One call of a function, as the function sees it. */
#pragma once

#include "common/registry/host.h"

struct binding {
    struct value *value;
    bool passed; /* by the caller, rather than the default */
};

struct call {
    struct arena *arena; /* for the result */
    struct host *host;
    const char *name; /* module.function */
    const struct function *function;
    struct binding *bound; /* one for each parameter */
    bool direct;           /* from a job or a command line, rather than a template or another function */
    int retcode;           /* a function sets it to return a result and still fail the job */
    bool misused;          /* the failure lies in the arguments */
    struct error *err;
};

/* Each takes the name of one of the function's parameters. Any other name is a bug, and aborts. */
NEVER_NULL struct value *call_value(const struct call *call, const char *name);
bool call_was_passed(const struct call *call, const char *name);
/* NULL for None. */
struct value *call_given(const struct call *call, const char *name);
/* The same, for code that serves functions of which only some have the parameter. */
struct value *call_if_declared(const struct call *call, const char *name);
const char *call_cstring(const struct call *call, const char *name);
/* Empty, false or 0 for None. */
struct bytes call_bytes(const struct call *call, const char *name);
bool call_bool(const struct call *call, const char *name);
int64_t call_int(const struct call *call, const char *name);
double call_number(const struct call *call, const char *name);
/* A list, from a list or from text with commas between the items. Empty for None. */
NEVER_NULL struct value *call_names(const struct call *call, const char *name);

/* Whether it is an empty list. That means none, where leaving it out means all, or `name`. */
bool call_lists_none(const struct call *call, const char *name);
/* The same, or the None that a template's loop leaves in a state that has no `name` to fall back on. */
bool call_leaves_none(const struct call *call, const char *name);

/* A map of the call's arguments of those names, which end with NULL. */
NEVER_NULL struct value *call_pick(const struct call *call, const char *const *names);
#define CALL_PICK(call, ...) call_pick(call, (const char *const[]){__VA_ARGS__, NULL})

/* The user to run a command as: the argument `runas`, or else the current state's; or NULL. */
const char *call_runas(const struct call *call);

/* Each is NULL, for `return call_fail(...)`. Where call->err is already filled, just return NULL. */
#define call_fail(call, ...) (error_format((call)->err, __VA_ARGS__), (struct value *)NULL)
/* For arguments that make no sense, which Salt words differently. */
#define call_refuse(call, ...) ((call)->misused = true, call_fail(call, __VA_ARGS__))

/* A function's result, or NULL for the failure that call->err already holds. */
static inline struct value *true_or_failure(bool ok)
{
    return ok ? value_bool(true) : NULL;
}

static inline struct value *text_or_failure(const struct call *call, const char *text)
{
    return text ? value_text(call->arena, text) : NULL;
}

/* Calls an execution function on the same host. `args` and `kwargs` may be NULL. */
struct value *call_other(struct call *call, const char *name, const struct value *args,
                         const struct value *kwargs);

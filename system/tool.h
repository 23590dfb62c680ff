/* Running the system's own programs, in the C locale, so that what they print can be read. */
#pragma once

#include "common/process/process.h"
#include "common/registry/module.h"
#include "common/value/strlist.h"
#include "system/arguments.h"
#include "system/field.h"

/* Only `words` must be set. */
struct tool {
    const struct value *words;
    const struct value *env; /* a map, laid over this process's variables */
    const char *user;
    const char *cwd; /* NULL for the home of `user`, or for / */
    const char *input;
    double timeout;
    bool outlives_minion; /* under systemd it gets a scope, since it may restart the minion's unit */
};

/* It fails only if the program could not run. */
bool tool_run(struct call *call, const struct tool *tool, struct process_result *result);
/* The program's output. NULL, with its error output in call->err, unless its status is 0. */
const char *tool_output(struct call *call, const struct tool *tool);
/* The same, as a list of the lines that are not empty. */
struct value *tool_lines(struct call *call, const struct tool *tool);

#define TOOL_OUTPUT(call, ...) tool_output(call, &(struct tool){STRLIST((call)->arena, __VA_ARGS__)})
#define TOOL_LINES(call, ...) tool_lines(call, &(struct tool){STRLIST((call)->arena, __VA_ARGS__)})

bool tool_exists(const struct call *call, const char *name);
/* Refuses a name that a program would take for an option, or a file for more than one word. */
bool tool_check_name(struct call *call, const char *name);
bool tool_check_names(struct call *call, const struct value *names);
/* Whether a program runs without root's rights, as `user` or, if that is NULL, as the state's `runas`. */
bool tool_drops_root(const struct call *call, const char *user);
/*
 * Unless the program drops root, this refuses a planted link in a path that it is to be given. `path` may be
 * NULL.
 */
bool tool_check_path(struct call *call, const char *user, const char *path);

/* A program's output as a function's result, without its last newline as in cmd.run; or the failure. */
static inline struct value *output_or_failure(const struct call *call, const char *output)
{
    return output ? value_string(call->arena, bytes_trim_right(bytes_of(output))) : NULL;
}

/* state.check: what a tree uses that Brine lacks. It reads the files as text, and renders and runs nothing.
 */
#pragma once

#include "common/registry/call.h"

struct value *state_check(struct call *call);

/* The file at hand, and what has been found so far. */
struct inspection {
    struct call *call;
    const struct value *files; /* of the environment */
    const char *label;
    struct bytes text;
    struct value *report; /* {lacking, unread, unchecked}, each a list of "FILE:LINE: what" */
};

void inspection_note(const struct inspection *inspection, const char *kind, size_t line, const char *format,
                     ...) PRINTF_LIKE(4, 5);
/* Whether the tree has a file in `folder`, such as _states, that could give that module. */
bool inspection_brings(const struct inspection *inspection, const char *folder, const char *module);

/* check_states.c: the state functions of an SLS file, and their arguments. */
void inspect_states(const struct inspection *inspection);

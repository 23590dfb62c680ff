/* Running code that is not yet in a file of its own. Each gives command_run's result. */
#pragma once

#include "common/registry/call.h"

/* The file that `source` names. */
struct value *script_run_source(struct call *call);
/* `code`, with the interpreter `lang`. */
struct value *script_run_code(struct call *call);

/* cmd.script and cmd.exec_code: running code from a temporary file. Each returns command_run's result. */
#pragma once

#include "common/registry/call.h"

/* Runs the file that `source` names. */
struct value *script_run_source(struct call *call);
/* Runs `code` with the interpreter `lang`. */
struct value *script_run_code(struct call *call);

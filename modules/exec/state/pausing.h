/* Pausing and ending a state run that is under way. A minion's functions and a master's runners share them.
 */
#pragma once

#include "common/registry/module.h"

struct value *pausing_pause(struct call *call);
struct value *pausing_resume(struct call *call);
struct value *pausing_soft_kill(struct call *call);
struct value *pausing_get_pauses(struct call *call);

/* clang-format off */
#define PAUSING_PARAMS REQUIRED("jid", PARAM_CSTRING), OPTIONAL("state_id", PARAM_CSTRING, "None")
#define PAUSING_FUNCTIONS                                                                        \
    {"pause", pausing_pause, PARAMS(PAUSING_PARAMS, OPTIONAL("duration", PARAM_NUMBER, "None")),   \
     "Hold a job before the state of that ID, or before each, until resume or for some seconds."}, \
    {"resume", pausing_resume, PARAMS(PAUSING_PARAMS),                                             \
     "Undo pause and soft_kill for the state of that ID, or for the whole job."},                \
    {"soft_kill", pausing_soft_kill, PARAMS(PAUSING_PARAMS),                                       \
     "End a job before the state of that ID, or before its next one."}
/* clang-format on */

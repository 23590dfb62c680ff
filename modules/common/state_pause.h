/* state.pause, state.resume and state.soft_kill, which are both execution functions and runners. */
#pragma once

#include "common/registry/module.h"

struct value *state_pause(struct call *call);
struct value *state_resume_run(struct call *call);
struct value *state_soft_kill(struct call *call);
struct value *state_get_pauses(struct call *call);

/* clang-format off */
#define PAUSE_PARAMS REQUIRED("jid", PARAM_CSTRING), OPTIONAL("state_id", PARAM_CSTRING, "None")
#define PAUSE_FUNCTIONS                                                                            \
    {"pause", state_pause, PARAMS(PAUSE_PARAMS, OPTIONAL("duration", PARAM_NUMBER, "None")),       \
     "Hold a job before the state of that ID, or before each, until resume or for some seconds."}, \
    {"resume", state_resume_run, PARAMS(PAUSE_PARAMS),                                             \
     "Undo pause and soft_kill for the state of that ID, or for the whole job."},                  \
    {"soft_kill", state_soft_kill, PARAMS(PAUSE_PARAMS),                                           \
     "End a job before the state of that ID, or before its next one."}
/* clang-format on */

/* state.event, which is both an execution function and a runner. */
#pragma once

#include "common/registry/module.h"

/* clang-format off */
#define STATE_EVENT_FUNCTION(own_node) \
    {"event", state_event_listen, \
     PARAMS(OPTIONAL("tagmatch", PARAM_CSTRING, "'*'"), OPTIONAL("count", PARAM_INT, "-1"), \
            OPTIONAL("quiet", PARAM_BOOL, "False"), LACKING("sock_dir", "None"), \
            OPTIONAL("pretty", PARAM_BOOL, "False"), LACKING("node", own_node)), \
     "Print each event whose tag matches a glob or a regular expression, until count of them have come."}
/* clang-format on */

/* Listens to the bus of the host's own role, and goes on listening when that restarts. */
struct value *state_event_listen(struct call *call);

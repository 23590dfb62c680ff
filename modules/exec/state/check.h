/* state.check: what a tree uses that Brine, or this machine, lacks. It applies nothing. */
#pragma once

#include "common/registry/call.h"
#include "highstate/session.h"

enum check_scope {
    CHECK_NAMED,     /* the SLS files that were named */
    CHECK_HIGHSTATE, /* with the rest of the tree listed apart */
    CHECK_TREE,      /* the top file gives this minion nothing, so all of it counts */
};

/* `high` is what the session has rendered. Its errors move into the report. */
struct value *state_check(struct call *call, struct session *session, struct value *high,
                          enum check_scope scope);

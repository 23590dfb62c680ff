/* state.disable, state.enable and state.list_disabled, which freeze a minion or some of its states. */
#pragma once

#include "common/registry/call.h"

/* These two take the parameter `states`. */
struct value *state_disable(struct call *call);
struct value *state_enable(struct call *call);
struct value *state_list_disabled(struct call *call);

/* NULL if the run may go on. Otherwise what the function is to return, with its retcode set. */
struct value *disable_refuse_highstate(struct call *call);
struct value *disable_refuse_sls(struct call *call, const struct value *names);

/* Helpers of the state modules schedule and beacon. `module` is the execution module: schedule or beacons. */
#pragma once

#include "modules/states/common/report.h"

/* {name: entry}, from the minion. */
struct value *scheduled_entries(struct call *call, const char *module, struct value *keywords);
/* Calls a function that returns {result, comment}, unless test=True. `change` is for the state's changes. */
struct value *scheduled_change(struct call *call, const char *function, const struct value *keywords,
                               const char *change);

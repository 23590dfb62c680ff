/* mod_beacon: what a run calls, at its end, for a state with `beacon: True`. */
#pragma once

#include "modules/states/common/report.h"

struct value *mod_beacon(struct call *call);

/* clang-format off */
#define MOD_BEACON_FUNCTION                             \
    {"mod_beacon", mod_beacon,                          \
     PARAMS(STATE_NAME,                                 \
            REQUIRED("sfun", PARAM_CSTRING),            \
            OPTIONAL("beacon_data", PARAM_MAP, "{}"),   \
            KWARGS("kwargs")),                          \
     "Have a beacon watch what a state manages."}
/* clang-format on */

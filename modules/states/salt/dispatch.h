/* One step of an orchestration as jobs: on all of its minions at once, on some, or on a few at a time. */
#pragma once

#include "common/registry/call.h"

/* clang-format off */
#define DISPATCH_PARAMS                                                                             \
    REQUIRED("tgt", PARAM_ANY), OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"),                      \
    OPTIONAL("ret", PARAM_CSTRING, "''"), OPTIONAL("ret_config", PARAM_ANY, "None"),                \
    OPTIONAL("ret_kwargs", PARAM_ANY, "None"), OPTIONAL("timeout", PARAM_NUMBER, "None"),           \
    OPTIONAL("batch", PARAM_CSTRING, "None"), OPTIONAL("subset", PARAM_INT, "None"),                \
    OPTIONAL("failhard", PARAM_BOOL, "False"), OPTIONAL("fail_minions", PARAM_ANY, "None"),         \
    LACKING("ssh", "False")
/* clang-format on */

/* {minion: {ret, retcode, jid}}, and {minion: {failed, ret}} for one that did not return. */
struct value *dispatch_job(struct call *call, const char *function, const struct value *args,
                           const struct value *kwargs);

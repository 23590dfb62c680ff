/* Calling returners with results and events, and reading a returner's settings. */
#pragma once

#include "common/registry/module.h"

/*
 * Gives a job's result to NAME.returner, for each name in the host's job's `ret` and in the option `return`,
 * or `schedule_returner` for a scheduled job. A failure is logged, and changes nothing about the job.
 */
void returner_send_result(struct host *host, const struct value *load);

/* Calls NAME.FUNCTION with a copy of `args`. `kwargs` may be NULL. */
bool returner_call(struct host *host, const char *name, const char *function, const struct value *args,
                   const struct value *kwargs, struct error *err);

/*
 * For a returner: its setting from the result's ret_kwargs, or else from the option, grain or pillar key
 * RETURNER.NAME, first with the result's ret_config before it. `result` may be NULL, and so may the answer.
 */
const struct value *returner_setting(const struct call *call, const struct value *result, const char *name);

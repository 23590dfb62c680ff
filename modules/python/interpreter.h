/*
 * This process's Python child, for code that may block. It starts when it is first needed, and keeps
 * __context__ until it is stopped or this process ends. A forked child gets its own.
 */
#pragma once

#include "common/registry/host.h"

/*
 * Python sees `host`'s options, grains and pillar, and until it answers, its own calls are served on `host`.
 * After `timeout` seconds, unless that is 0, it is killed.
 */
struct value *python_ask(struct host *host, struct arena *arena, const char *op, const struct value *body,
                         double timeout, struct error *err);

bool python_runs(void);
/* Makes a running Python load its files again. */
void python_forget(void);
void python_stop(void);

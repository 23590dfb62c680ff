/* A beacon in Python. It has a Python to itself, which keeps its __context__ and is replaced if it ends. */
#pragma once

#include "supervisor/worker.h"
#include "transport/io/task.h"

struct custom_beacon;

/* `question` is {module, name, settings}, and must outlive it. `polled` gets a list of {tag, data}. */
NEVER_NULL struct custom_beacon *custom_beacon_new(struct worker *worker, const struct value *question,
                                                   task_done *polled, void *context);
/* Takes NULL. */
void custom_beacon_free(struct custom_beacon *beacon);

/* Does nothing while a poll is under way, unless that has taken more than `timeout` seconds. */
void custom_beacon_poll(struct custom_beacon *beacon, double timeout);

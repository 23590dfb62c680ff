/* Work that may block, done in a child process so that the loop goes on. */
#pragma once

#include <ev.h>

#include "common/base/error.h"
#include "common/value/value.h"

struct task;

/* A timeout that never comes. */
#define TASK_UNLIMITED 1e9

/* Runs in the child, on a copy of the parent's memory. */
typedef struct value *task_work(void *context, struct arena *arena, struct error *err);
/* Runs in the parent, from the loop. `result` is NULL on failure, and lasts only for this call. */
typedef void task_done(void *context, const struct value *result, const char *failure);

/* A child that outlasts `timeout` seconds is killed, with all that it started. The task frees itself. */
NEVER_NULL struct task *task_start(struct ev_loop *loop, double timeout, task_work *work, task_done *done,
                                   void *context);
/* Before `done` has been called; it then never is. Takes NULL. */
void task_cancel(struct task *task);

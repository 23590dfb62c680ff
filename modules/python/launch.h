/* Starting the Python that runs custom modules and engines. Its code is in python/. */
#pragma once

#include <ev.h>
#include <sys/types.h>

#include "common/config/config.h"

/* Returns a socket to it, or -1. It leads a process group, and dies with this process. */
int python_launch(const struct config *config, pid_t *pid, struct error *err);
/* Kills the process group, and returns how Python ended. It blocks. */
const char *python_kill(pid_t pid);
/* Sends SIGTERM, and SIGKILL after a second. It blocks only if the loop is not running. */
void python_terminate(struct ev_loop *loop, pid_t pid);

/* The body of `grains`, `pillar` or `low`. `values` may be NULL. */
NEVER_NULL struct value *python_values(struct arena *arena, const struct value *values);
/* The body of `configure`, which must be the first message. */
NEVER_NULL struct value *python_configuration(struct arena *arena, const struct config *config);

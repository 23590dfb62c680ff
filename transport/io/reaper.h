/*
 * Collects a child from the loop. Even a killed one may be long in ending: it may be in uninterruptible
 * sleep, or have gigabytes to free. A reaper keeps its loop running until then, and frees itself.
 */
#pragma once

#include <ev.h>
#include <sys/types.h>

#include "common/base/alloc.h"

struct reaper;

/* Called from the loop. */
typedef void reaper_done(void *context, int wait_status);

/* `done` may be NULL. */
NEVER_NULL struct reaper *reaper_start(struct ev_loop *loop, pid_t pid, reaper_done *done, void *context);
/* Before `done` has been called; it then never is. The child is still collected. */
void reaper_detach(struct reaper *reaper);

/* Sends SIGTERM. Once the child has ended, or after `grace` seconds, it is killed with its process group. */
void reaper_terminate(struct ev_loop *loop, pid_t pid, double grace);

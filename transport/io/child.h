/* Forking from a process that runs a loop. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

enum child_tie {
    CHILD_IS_WORKER, /* dies with its parent, and keeps its parent's signals blocked */
    CHILD_DIES_WITH_PARENT,
    CHILD_OUTLIVES_PARENT, /* in a session of its own */
};

/*
 * As fork(). The child has no descriptor but the standard three and those in `keep`.
 * It must not touch the parent's loop, whose epoll set it would share.
 */
pid_t child_fork(enum child_tie tie, const int *keep, size_t keep_count, struct error *err);

/* With the process group that it leads, if any. It is still to be collected: in a loop, by reaper.h. */
void child_kill(pid_t pid);

/* "exited with status 1", "was killed by SIGSEGV". The text lasts until the next call. */
const char *child_describe_end(int wait_status);

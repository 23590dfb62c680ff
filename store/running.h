/* The jobs that run on this minion: a file for each in cachedir/proc, as Salt keeps them. */
#pragma once

#include "common/config/config.h"

enum running_origin {
    RUNNING_BY_DAEMON,
    RUNNING_BY_COMMAND, /* brine-call, which process_count_max does not count */
};

/* Records `job`, a map with a jid, as running in this process. */
bool running_record(const struct config *config, const struct value *job, enum running_origin origin,
                    struct error *err);
void running_forget(const struct config *config, const char *jid);

/* The jobs of other processes, each with its pid, oldest first. Records of ended processes are removed. */
struct value *running_list(struct arena *arena, const struct config *config, struct error *err);
struct value *running_list_by_daemon(struct arena *arena, const struct config *config, struct error *err);
/* The running jobs, and after them the waiting jobs in their order, each with `queued` and the pid 0. */
struct value *running_list_with_queued(struct arena *arena, const struct config *config, struct error *err);
/* That running or waiting job, or else an empty map. */
struct value *running_find(struct arena *arena, const struct config *config, const char *jid,
                           struct error *err);

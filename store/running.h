/* The jobs that run on this minion: a file for each in cachedir/proc, as Salt keeps them. */
#pragma once

#include "common/config/config.h"

/* Records `job`, a map with a jid, as running in this process. */
bool running_record(const struct config *config, const struct value *job, struct error *err);
void running_forget(const struct config *config, const char *jid);

/* The jobs of other processes, each with its pid, oldest first. Records of ended processes are removed. */
struct value *running_list(struct arena *arena, const struct config *config, struct error *err);

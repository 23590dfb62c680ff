/* The member's Raft state in pki_dir/raft, and the replica that runs on it. */
#pragma once

#include "workers/cluster/cluster.h"

#define STATE_JOURNAL "journal"
/* A journal that cannot be trusted is kept under this name. While it is there, the master only ever joins. */
#define STATE_DAMAGED "journal.damaged"
/* An empty file, with which a removed master stays out. */
#define STATE_REMOVED "removed"

const char *state_path(struct arena *arena, const struct config *config, const char *name);
bool state_has(const struct config *config, const char *name);

/* Starts the replica if there is a log to start it from. */
bool state_resume(struct cluster *cluster, struct error *err);
/* Starts the replica afresh: as one of `founders`, or with NULL as a joiner under a new id. */
bool state_begin(struct cluster *cluster, const struct value *founders, struct error *err);
/* Whether this master has a log, and so a cluster. */
bool state_is_formed(const struct cluster *cluster);
/* After the replica has failed. The worker ends, and the next one resumes or joins again. */
void state_give_up(struct cluster *cluster);
void state_close(struct cluster *cluster);

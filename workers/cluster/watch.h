/* cluster_sync_watch: sending the roots whenever they change. */
#pragma once

#include "workers/cluster/cluster.h"

NEVER_NULL struct roots_watch *watch_new(struct cluster *cluster);
void watch_free(struct roots_watch *watch);
/* Follows the options, and looks for roots that have come into being. */
void watch_tick(struct roots_watch *watch);
/* A member is in reach again, and may have missed a change. */
void watch_note_return(struct roots_watch *watch);

/* Around the installing of another member's files, which must not be sent back over its next edit. */
void watch_begin_install(struct roots_watch *watch);
void watch_end_install(struct roots_watch *watch);

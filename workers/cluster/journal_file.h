/* The file under a member's journal. A child rewrites it, so that the loop waits only for appends. */
#pragma once

#include "workers/cluster/cluster.h"

/* `path` must outlive it. */
NEVER_NULL struct journal_file *journal_file_new(struct cluster *cluster, const char *path);
/* After the journal that used it. */
void journal_file_free(struct journal_file *file);
/* For the journal of cluster->replica. */
struct disk journal_file_disk(struct journal_file *file);

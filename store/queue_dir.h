/* The jobs that wait to begin on this minion: a file for each in cachedir/queue, named by its id. */
#pragma once

#include "common/config/config.h"

struct queued_job {
    const char *jid;
    double arrived; /* on the steady clock; no two are the same */
    /* {job, master?, ...} as the jobs worker got it; NULL if the file is damaged. */
    const struct value *order;
    const struct value *match; /* what its target meant, or NULL if that is still open */
    bool is_from_another_boot; /* then it may have run, since nothing here is synced */
};

struct queued_jobs {
    struct queued_job *items;
    size_t count;
};

/*
 * For the one process that starts the jobs. Each that it forks keeps the descriptor until it has left the
 * queue, so whoever gets the lock next finds only jobs that never began. It waits a little, or returns -1.
 */
int queue_dir_lock(const struct config *config, struct error *err);

/* It replaces one with that id. Not synced, since a loop calls it. */
bool queue_dir_put(const struct config *config, const struct queued_job *job, struct error *err);
/* One that is not there is no failure. */
bool queue_dir_remove(const struct config *config, const char *jid, struct error *err);

/* False if it is not there. */
bool queue_dir_read(struct arena *arena, const struct config *config, const char *jid,
                    struct queued_job *job);
/* In the order of their arrival. */
bool queue_dir_list(struct arena *arena, const struct config *config, struct queued_jobs *jobs,
                    struct error *err);

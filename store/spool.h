/* The spool: a minion's results that no master has taken yet, a file for each in cachedir/spool. */
#pragma once

#include "common/config/config.h"

struct spooled {
    const char *master; /* that asked, or NULL for any */
    const struct value *load;
};

/* Durable once it returns. Past spool_bytes, the oldest entries are dropped, counted and logged. */
bool spool_add(const struct config *config, const struct spooled *entry, struct error *err);

/* Forgets the spool's size, which a crash may have left wrong, and how many entries were dropped. */
void spool_reset_usage(const struct config *config);
/* The entries dropped since then. */
size_t spool_dropped(const struct config *config);

/* The entries' names, oldest first. */
struct value *spool_names(struct arena *arena, const struct config *config);
/* A damaged entry is set aside, so that it is reported once. For one that has gone, err->code is ENOENT. */
bool spool_read(struct arena *arena, const struct config *config, const char *name, struct spooled *entry,
                struct error *err);
void spool_remove(const struct config *config, const char *name);

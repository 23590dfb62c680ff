/*
 * The entries of `schedule` or of `beacons`: the pillar's, under the configuration's, under what functions
 * have changed. Changes are noted in sock_dir, so that they outlive the worker but not the minion.
 */
#pragma once

#include "common/config/config.h"

struct entries;

/* `key` is the option's name, and `file_name` that of the drop-in to which it is saved. */
NEVER_NULL struct entries *entries_open(const struct config *config, const char *key, const char *file_name);
void entries_close(struct entries *table);
/* For when the minion starts. */
bool entries_forget_changes(const struct config *config, const char *key, struct error *err);

/* Each gives a new map, which shares its values until the table next changes. */
NEVER_NULL struct value *entries_all(const struct entries *table, struct arena *arena);
/* {all, pillar, own, saved}: the entries by where they come from. `own` is all but the pillar's. */
NEVER_NULL struct value *entries_describe(const struct entries *table, struct arena *arena);

void entries_set_pillar(struct entries *table, const struct value *pillar);
/* What was saved is now part of the configuration. */
void entries_reloaded(struct entries *table);

/* None deletes the entry. On failure nothing has changed. */
bool entries_put(struct entries *table, const char *name, const struct value *entry, bool persist,
                 struct error *err);
/* Persists every change so far, and gives the file's path. */
const char *entries_save(struct entries *table, struct arena *arena, struct error *err);

/*
 * The entries of `schedule` or of `beacons`: the pillar's, under the configuration's, under what functions
 * have changed. Changes are noted in sock_dir, so that they outlive the worker but not the minion.
 */
#pragma once

#include "common/config/config.h"

struct book;

/* `key` is the option's name, and `file_name` that of the drop-in to which it is saved. */
NEVER_NULL struct book *book_open(const struct config *config, const char *key, const char *file_name);
void book_close(struct book *book);
/* For when the minion starts. */
bool book_forget_changes(const struct config *config, const char *key, struct error *err);

/* Each gives a new map, which shares its values until the book next changes. */
NEVER_NULL struct value *book_entries(const struct book *book, struct arena *arena);
/* {all, pillar, own, saved}: the entries by where they come from. Own ones are those not of the pillar. */
NEVER_NULL struct value *book_describe(const struct book *book, struct arena *arena);

void book_set_pillar(struct book *book, const struct value *pillar);
/* What was saved is now part of the configuration. */
void book_reloaded(struct book *book);

/* None deletes the entry. On failure nothing has changed. */
bool book_put(struct book *book, const char *name, const struct value *entry, bool persist,
              struct error *err);
/* Persists every change so far, and gives the file's path. */
const char *book_save(struct book *book, struct arena *arena, struct error *err);

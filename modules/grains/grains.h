/* A minion's grains. */
#pragma once

#include "common/config/config.h"

/* What is detected, under the custom grains, under the file `grains` in conf_dir, under the option `grains`.
 */
struct value *grains_load(struct arena *arena, const struct config *config, struct error *err);
/* The same for a master's machine, with that `id`. */
struct value *grains_of_master(struct arena *arena, const struct config *config, const char *id,
                               struct error *err);

/* The content of that file; an empty map without one. */
struct value *grains_read_file(struct arena *arena, const struct config *config, struct error *err);
bool grains_write_file(const struct config *config, const struct value *grains, struct error *err);
/* A descriptor to close after a read and a write, so that two jobs do not undo each other's changes; or -1.
 */
int grains_lock_file(const struct config *config, struct error *err);

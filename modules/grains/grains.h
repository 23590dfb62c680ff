/* A minion's grains. */
#pragma once

#include <sys/types.h>

#include "common/config/config.h"

/* What is detected, under the custom grains, under the file `grains` in conf_dir, under the option `grains`.
 */
struct value *grains_load(struct arena *arena, const struct config *config, struct error *err);
/* The same for a master's machine, with that `id`. */
struct value *grains_of_master(struct arena *arena, const struct config *config, const char *id,
                               struct error *err);

/* grains_load's first step, which may block: the detected and the custom grains. `pid` is the minion's. */
NEVER_NULL struct value *grains_gather(struct arena *arena, const struct config *config, pid_t pid);
/* The same with what the custom grains last gave, and so without calling any. It fails if one never has. */
struct value *grains_gather_with_last_good(struct arena *arena, const struct config *config, pid_t pid,
                                           struct error *err);
/* Its second step: the file and the option. `gathered` is changed, and the result shares nothing with it. */
struct value *grains_add_static(struct arena *arena, const struct config *config, struct value *gathered,
                                struct error *err);

/* The content of that file; an empty map without one. */
struct value *grains_read_file(struct arena *arena, const struct config *config, struct error *err);
bool grains_write_file(const struct config *config, const struct value *grains, struct error *err);
/* A descriptor to close after a read and a write, so that two jobs do not undo each other's changes; or -1.
 */
int grains_lock_file(const struct config *config, struct error *err);

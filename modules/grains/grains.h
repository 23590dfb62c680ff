/* A minion's grains. */
#pragma once

#include <sys/types.h>

#include "common/config/config.h"

/*
 * The core grains; over them the custom grains; then the file `grains` in conf_dir; then the option
 * `grains`.
 */
struct value *grains_load(struct arena *arena, const struct config *config, struct error *err);
/* The same for a master's machine, with that `id`. */
struct value *grains_of_master(struct arena *arena, const struct config *config, const char *id,
                               struct error *err);

/* grains_load's first step, which may block: the detected and the custom grains. `pid` is the minion's. */
NEVER_NULL struct value *grains_gather(struct arena *arena, const struct config *config, pid_t pid);
/*
 * The same with the custom grains' last good values, without calling any. It fails if a custom grain has
 * none.
 */
struct value *grains_gather_with_last_good(struct arena *arena, const struct config *config, pid_t pid,
                                           struct error *err);
/* Its second step: the file and the option. `gathered` is changed, and the result shares nothing with it. */
struct value *grains_add_static(struct arena *arena, const struct config *config, struct value *gathered,
                                struct error *err);

/* The grain fqdns as it is now, even without enable_fqdns_grains. */
NEVER_NULL struct value *grains_look_up_fqdns(struct arena *arena, const struct config *config);

/* The content of that file; an empty map without one. */
struct value *grains_read_file(struct arena *arena, const struct config *config, struct error *err);
bool grains_write_file(const struct config *config, const struct value *grains, struct error *err);
/*
 * Locks the file for a read and a write, so that two jobs do not undo each other's changes. Returns a
 * descriptor to close, or -1.
 */
int grains_lock_file(const struct config *config, struct error *err);

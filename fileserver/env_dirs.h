/* A map from environments to directories, as file_roots and pillar_roots are. */
#pragma once

#include "fileserver/root.h"

#define ANY_ENVIRONMENT "__env__"

/* For glob(3): a directory that cannot be read is an error, and one that is missing is none. */
int env_dirs_glob_stops(const char *path, int cause);

/* Whether `saltenv` may be used as a part of a path. Slashes are allowed, since branches have them. */
bool saltenv_valid(struct arena *arena, const char *saltenv);

/* `option` names the map in the error. */
bool env_dirs_check(const struct value *dirs, const char *option, struct error *err);

/*
 * The chain of roots of one environment, or NULL if it has none. Globs are expanded, and `__env__` stands
 * for any other environment. Each root is a copy of `like` with its own directory. One that has gone has a
 * `fault`, and if a glob led to it, no directory.
 */
struct root *env_dirs_roots(struct arena *arena, const struct config *config, const struct value *dirs,
                            const char *saltenv, const struct root *like);
/* Whether the environment is there by its own name, rather than through `__env__`. */
bool env_dirs_name(struct arena *arena, const struct value *dirs, const char *saltenv);
/*
 * Notes which of file_roots and pillar_roots are there now, so that one that goes before its first use is
 * missed.
 */
void env_dirs_note_all(const struct config *config);

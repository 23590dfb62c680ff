/* A map from environments to folders, as file_roots and pillar_roots are. */
#pragma once

#include "store/files/root.h"

/* Whether `saltenv` may be used as a part of a path. Slashes are allowed, since branches have them. */
bool saltenv_valid(struct arena *arena, const char *saltenv);

/* `option` names the map in the error. */
bool folders_check(const struct value *folders, const char *option, struct error *err);

/*
 * The chain of roots of one environment, or NULL if it has none. Globs are expanded, and `__env__` stands
 * for any other environment. Each root is a copy of `like` with its own folder.
 */
struct root *folders_roots(struct arena *arena, const struct value *folders, const char *saltenv,
                           const struct root *like);

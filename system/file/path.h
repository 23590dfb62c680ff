/* Paths, as Python's os.path takes them. */
#pragma once

#include "common/base/file.h"
#include "common/registry/call.h"

/* Expands ~ and ~USER. */
NEVER_NULL const char *path_with_home(struct arena *arena, const char *path);
/* Expands $NAME and ${NAME}, where the environment has them. */
NEVER_NULL const char *path_with_variables(struct arena *arena, const char *path);
/* An argument that is a path, with its home expanded. */
NEVER_NULL const char *path_argument(const struct call *call, const char *name);
/* The same, but NULL and an error unless it is absolute. */
const char *path_absolute_argument(struct call *call, const char *name);

/* What follows the last slash. */
NEVER_NULL const char *path_last_part(const char *path);
/* Without ".", "..", doubled slashes and a last slash. The disk is not looked at. */
NEVER_NULL const char *path_normalized(struct arena *arena, const char *path);
NEVER_NULL const char *path_without_last_slash(struct arena *arena, const char *path);
/* As os.path.realpath: with every link followed, as far as the path exists. */
NEVER_NULL const char *path_canonical(struct arena *arena, const char *path);
/* The target of a path that is a link, or else the path. NULL if that link could have been planted. */
const char *path_followed(struct arena *arena, const char *path, struct error *err);
/* Whether `path` is `dir` or lies in it. Both are normalized. */
bool path_is_within(const char *path, const char *dir);

/* S_IFREG and the like, or 0 if nothing is there. */
mode_t path_type(const char *path, bool follows);

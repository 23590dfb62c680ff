/* The files that file_ignore_glob and file_ignore_regex hide. */
#pragma once

#include "common/config/config.h"

struct ignore;

struct ignore *ignore_new(struct arena *arena, const struct config *config, struct error *err);
/* A pattern may be written for the name within the root or for the whole path. NULL hides nothing. */
bool ignore_hides(const struct ignore *ignore, const char *dir, const char *name);

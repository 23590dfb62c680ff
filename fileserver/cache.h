/* The fileclient's cache: the directories under cachedir that hold copies of files. */
#pragma once

#include "common/config/config.h"

#define CACHE_SALT_FILES "files"
#define CACHE_DOWNLOADS "extrn_files"
#define CACHE_LOCAL_FILES "localfiles"

/* cachedir/AREA/SALTENV/NAME, where `saltenv` may be NULL. A name that would leave it fails with ENOENT. */
const char *cache_path(const struct config *config, struct arena *arena, const char *area,
                       const char *saltenv, const char *name, struct error *err);

/*
 * Makes the private directories that lead to a path from cache_path, and removes old copies that are in the
 * way.
 */
bool cache_make_room(const struct config *config, struct arena *arena, const char *path, struct error *err);

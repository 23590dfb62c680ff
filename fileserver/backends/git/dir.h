/* Locking and removing the directories of a remote's copy, which several processes use at once. */
#pragma once

#include "fileserver/backends/git/remote.h"

/* Makes the directory, and waits for its lock, which lasts until the descriptor is closed. -1 on failure. */
int git_dir_lock(const char *path, struct error *err);
/*
 * Removes `path` so that no one finds half of it, even if this process is killed. The caller holds the lock
 * on the remote's directory.
 */
bool git_dir_discard(const struct git_remote *remote, struct arena *arena, const char *path,
                     struct error *err);

/*
 * Telling a root that has gone from one that never existed. Each root that is seen with content is noted in
 * cachedir/seen_roots, so that the knowledge outlasts the process.
 */
#pragma once

#include "common/config/config.h"

enum root_status {
    ROOT_THERE,
    ROOT_NEVER,
    /* These two fill `err`, whose code is never ENOENT. */
    ROOT_GONE,    /* also if an empty directory has taken its place, as when a file system is unmounted */
    ROOT_UNKNOWN, /* it was never seen, and cannot be looked at */
};

/* `path` is a directory or a file. */
enum root_status seen_roots_status(const struct config *config, const char *path, struct error *err);
/*
 * For a path within a root, which may be absent: fails if the way to it ends at a link that leads nowhere, or
 * at a mount point or a link whose content has gone. With a NULL `config`, only the first.
 */
bool seen_roots_check_way(const struct config *config, const char *path, struct error *err);
/* For a source that has no path, and that `name` describes: false if it has gone. */
bool seen_roots_check(const struct config *config, const char *name, bool is_there, struct error *err);

/* With an empty `path`, of the open `directory` itself. */
bool is_mount_point(int directory, const char *path);

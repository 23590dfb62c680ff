/* Turning a name from a peer into a file, without leaving the directory that is served. */
#pragma once

#include "common/base/arena.h"

/* `text` without empty and "." parts. NULL if it is absolute, too long, or has a NUL or a ".." part. */
const char *beneath_name(struct arena *arena, struct bytes text);

enum beneath_links {
    LINKS_CONFINED, /* a symbolic link is followed only while it stays beneath the directory */
    LINKS_TRUSTED,  /* the operator made them, so they may lead anywhere */
};

/* As open(), for `name` within `dir`. A name or a link that would leave it fails with EXDEV. */
int beneath_open(const char *dir, const char *name, int flags, enum beneath_links links);

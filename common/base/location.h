/*
 * Safe path resolution, for every file that is to be changed, or read to be copied or shown. A path is walked
 * by descriptors, so nothing can be exchanged once it has been checked.
 *
 * Root follows a symbolic link that another user could have planted only to what that user owns. Nor does it
 * open a file with several names, where someone other than the file's owner could have added this one.
 *
 * A failure leaves only its cause in `err`, for the caller's error_prefix. A refusal has the code EPERM.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/error.h"

/* A name in an open directory. */
struct location {
    int dir;
    char name[NAME_MAX + 1];
    struct stat status;    /* of the name itself; st_mode is 0 if nothing has it */
    bool needs_dir;        /* the path ended in a slash */
    bool needs_same_owner; /* a link was followed only because of the file's owner, who must not change */
    bool is_kernels;       /* a link in /proc, which only the kernel can follow */
};

struct location_rules {
    int from;     /* where a relative path starts, or AT_FDCWD */
    bool follows; /* a link that is the last part, too */
    bool trusts;  /* every link, for a caller that only reads metadata */
    /* Makes a missing directory on the way, unless a link names it. Sets errno on failure. */
    bool (*make_dir)(void *argument, int dir, const char *name);
    /* Whether the caller has made this link. If so, it is followed as long as it stays beneath `from`. */
    bool (*is_own_link)(void *argument, const struct stat *link);
    void *argument;
};

/* All but the last part of the path must exist. After a failure there is nothing to close. */
bool location_find(struct location *at, const char *path, bool follows, struct error *err);
bool location_find_by(struct location *at, const char *path, const struct location_rules *rules,
                      struct error *err);
void location_close(struct location *at);
/* Fills `status` again. Sets errno on failure. */
bool location_stat(struct location *at);

/* As open(), but never through a link. Returns a descriptor, or -1. */
int location_open(const struct location *at, int flags, mode_t mode, struct error *err);
/* Both in one. Unless `flags` has O_NOFOLLOW, a last link is followed too. */
int location_open_path(const char *path, int flags, mode_t mode, struct error *err);

/*
 * For test=True, and for a path that another program will walk. It fails only by a refusal, with a full
 * message.
 */
bool location_check(const char *path, struct error *err);
/* The same, and `real`, which has no link in it, must be where `path` leads. */
bool location_check_real(const char *path, const char *real, struct error *err);

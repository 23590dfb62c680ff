/* The directory that an archive is extracted into. Every path is reached from it by descriptors. */
#pragma once

#include "system/archive/options.h"

struct destination;

/* `uid` and `gid` replace the archive's, unless they are -1. The destination is closed with the arena. */
struct destination *destination_open(struct arena *arena, const char *dir,
                                     const struct unpack_options *options, uid_t uid, gid_t gid,
                                     struct error *err);

/*
 * `reader` is at this member, whose name has no ".." in it. What is there is replaced in one step, and never
 * written through. A link to a directory is followed if it stays within the destination, or if it was there
 * before and location.h allows it.
 */
bool destination_add(struct destination *destination, const struct archive_member *member,
                     struct reader *reader, struct error *err);

/* Gives the directories their modes and times, which adding to them would disturb. */
bool destination_finish(struct destination *destination, struct error *err);
/* Whether `uid` or `gid` made a difference. */
bool destination_changed_owners(const struct destination *destination);

/* Whether it is / or a directory like /tmp, whose owner and mode must survive an archive that has "./". */
bool directory_is_shared(const struct stat *status);

/* file_roots and pillar_roots as one member sends them to another. */
#pragma once

#include <sys/stat.h>

#include "common/config/config.h"

/* A file arrives under such a name, beside its place. */
#define ROOTS_PART_PREFIX ".brine-part-"

/* The bits of a directory's mode that are sent. */
#define ROOTS_DIRECTORY_BITS (ACCESSPERMS | S_ISVTX | S_ISGID)

/* The options, which are also the channels' names. Ends with NULL. */
extern const char *const roots_channels[];

/* Whether a file or directory of that name is neither sent nor pruned. */
bool roots_leaves_out(const char *name);

/*
 * {environment: [directories]} of one channel. A directory with __env__ in its path stands for each that
 * there is.
 */
struct value *roots_environments(struct arena *arena, const struct config *config, const char *channel,
                                 struct error *err);
/* The directories of one environment, or NULL if there is no such one here. */
struct value *roots_dirs(struct arena *arena, const struct config *config, const char *channel,
                         const char *environment, struct error *err);
/* Fails if one of that environment's directories has gone. */
bool roots_check_whole(struct arena *arena, const struct config *config, const char *channel,
                       const char *environment, struct error *err);
/*
 * The paths of the regular files in a directory, relative to it. A directory that is missing has none. Unless
 * it is NULL, the map `tree` gains `modes`, each directory's with "" for the directory's own, and `links`,
 * {path: None}.
 */
struct value *roots_files(struct arena *arena, const char *dir, struct value *tree, struct error *err);

/* A file's permission bits and hash, in one text. For anything but a regular file, err->code is ENOENT. */
const char *roots_describe(struct arena *arena, int fd, struct error *err);

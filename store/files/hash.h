/* Hashes of files, in constant memory. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/* In hex, of the regular file that `fd` is open on. A large file is read again only when it has changed. */
const char *hash_of_open_file(struct arena *arena, int fd, const char *algorithm, struct error *err);
/* For a missing file, or one that is not regular, err->code is ENOENT. */
const char *hash_of_file(struct arena *arena, const char *path, const char *algorithm, struct error *err);
bool hash_matches_file(struct arena *arena, const char *path, const char *algorithm, const char *hex);

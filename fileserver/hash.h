/* Hashes of files, in constant memory. */
#pragma once

#include <sys/stat.h>

#include "common/base/arena.h"
#include "common/base/error.h"
#include "crypto/digest.h"

/* In hex, of the regular file that `fd` is open on. A large file is read again only when it has changed. */
const char *hash_of_open_file(struct arena *arena, int fd, const char *algorithm, struct error *err);
/*
 * The same, for one of several processes that may want it at once: one reads the file, and the others wait
 * for it to put the hash in the file `table`.
 */
const char *hash_once(struct arena *arena, int fd, const char *algorithm, const char *table,
                      struct error *err);
/* Takes NULL, for a digest that could not be made. */
const char *hash_afresh(int fd, struct digest *digest, struct error *err);
/* For a missing file, or one that is not regular, err->code is ENOENT. */
const char *hash_of_file(struct arena *arena, const char *path, const char *algorithm, struct error *err);
bool hash_matches_file(struct arena *arena, const char *path, const char *algorithm, const char *hex);

/* Whether the file is large, and not remembered. */
bool hash_takes_long(const struct stat *status, const char *algorithm);
/* For a child to pass what it has just remembered to its parent. It may be empty. */
struct bytes hash_latest_memory(void);
void hash_take_memory(struct bytes memory);

/* Files that list hashes, as sha256sum, BSD's tools, openssl dgst and gpg --print-md write them. */
#pragma once

#include "common/value/value.h"

/* The algorithm of a hash in hex, which its length tells; NULL for what is no hash. */
const char *checksum_algorithm(const char *hex);

/* The hash for the first of `names` that the list has, or else its first hash, or else NULL. */
const char *checksums_find(struct arena *arena, struct bytes list, const struct value *names);

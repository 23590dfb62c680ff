/* The gzip format, in memory. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/* `level` is from 1, the quickest, to 9, the smallest; it is brought into that range. */
struct bytes gzip_compress(struct arena *arena, struct bytes raw, int64_t level);
/* Fails for what is damaged, or would be longer than `limit`. */
bool gzip_expand(struct arena *arena, struct bytes packed, size_t limit, struct bytes *raw,
                 struct error *err);

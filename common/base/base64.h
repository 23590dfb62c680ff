/* Base64 with the standard alphabet. */
#pragma once

#include "common/base/arena.h"

/* One padded line. */
char *base64_encode(struct arena *arena, struct bytes raw);
/* White space is skipped and padding may be missing. False for any other stray character. */
bool base64_decode(struct arena *arena, struct bytes text, struct bytes *raw);

/* Base64 with the standard alphabet. */
#pragma once

#include "common/base/buffer.h"

/* One padded line. */
void base64_encode(struct buffer *out, struct bytes raw);
/* White space is skipped and padding may be missing. False for any other stray character. */
bool base64_decode(struct buffer *out, struct bytes text);

/* Redacting the credentials in URLs. Errors, the log and states' results all pass through here. */
#pragma once

#include "common/base/buffer.h"

#define REDACTED "<redacted>"

enum {
    TOKEN_LENGTH = 16, /* a word as long as this may be a secret, whatever its name */
};

bool is_named_like_a_secret(struct bytes name);

/*
 * `text`, with REDACTED for each URL's user and password, and for the values in its query that are long, or
 * named like secrets. False, with nothing added, if there is none.
 */
bool redact_urls(struct buffer *out, struct bytes text);

/* For a name that stays the same when the password changes. */
NEVER_NULL const char *url_without_credentials(struct arena *arena, const char *url);
/* For messages: without the values in its query either, whatever their names. */
NEVER_NULL const char *url_shown(struct arena *arena, const char *url);

/* Redacting the secrets in values. */
#pragma once

#include "common/value/value.h"

/* redact_urls of every text in `value`. What has a URL is copied, so that `value` stays as it is. */
struct value *redact_value_urls(struct arena *arena, const struct value *value);

/*
 * For an error that may quote rendered data: `text`, with REDACTED for each value of `pillar` that may be a
 * secret. Short words, names and paths stay, unless their key is named like a secret.
 */
NEVER_NULL const char *redact_pillar_values(struct arena *arena, const struct value *pillar,
                                            const char *text);

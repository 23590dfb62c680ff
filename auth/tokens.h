/*
 * Login tokens, kept only as their hashes. Each is in one of 4,096 buckets, and a bucket drops its expired
 * tokens whenever it changes. So nothing needs sweeping, and a cluster's replicated state does not grow with
 * every login.
 */
#pragma once

#include "common/config/config.h"

const char *token_new(struct arena *arena);
const char *token_hash(struct arena *arena, struct bytes token);
const char *token_bucket_name(struct arena *arena, const char *hash);

/*
 * A login is {name, eauth, groups, start, expire}. `bucket` may be NULL. None if it is absent or has expired.
 */
const struct value *token_bucket_find(const struct value *bucket, const char *hash);
/* A new bucket, after the change {hash, login}. Without a login, the token is taken out. */
NEVER_NULL struct value *token_bucket_change(struct arena *arena, const struct value *bucket,
                                             const struct value *change);

/* The same two, on a lone master's files in cachedir/tokens. Only the gate changes them. */
const struct value *token_files_find(struct arena *arena, const struct config *config, const char *hash,
                                     struct error *err);
bool token_files_change(struct arena *arena, const struct config *config, const struct value *change,
                        struct error *err);

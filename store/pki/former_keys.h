/*
 * The AES keys that were replaced lately. A job may have been sealed with one that a minion never had, if the
 * key changed again before that minion could sign in.
 */
#pragma once

#include "common/config/config.h"
#include "crypto/envelope.h"

bool former_keys_add(const struct config *config, const struct secret *key, struct error *err);
void former_keys_forget(const struct config *config);
/* The keys, one after another, sealed with `session`. Empty if there are none. */
struct bytes former_keys_seal(struct arena *arena, const struct config *config, const struct secret *session);

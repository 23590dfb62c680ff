/* Password hashes, in the format of /etc/shadow. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

/*
 * `algorithm` is sha512, sha256, md5, blowfish, yescrypt or crypt. With a NULL `salt`, a random one is used.
 */
const char *password_hash(struct arena *arena, const char *password, const char *algorithm, const char *salt,
                          struct error *err);
bool password_matches(struct arena *arena, const char *password, const char *hash);

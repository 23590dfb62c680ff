/* Hashes and HMAC. An algorithm has Python's name: md5, sha1, sha224, sha256, sha384, sha512. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct digest;

/* It is freed with the arena. */
struct digest *digest_new(struct arena *arena, const char *algorithm, struct error *err);
/*
 * GMAC, for comparing two copies of some bytes at many times a hash's speed. The key is random, secret, and
 * for that one comparison.
 */
struct digest *digest_new_keyed(struct arena *arena, struct bytes key, struct error *err);
void digest_add(struct digest *digest, struct bytes more);
/* The hash, raw or as lower-case hex. Call one of them, once. */
struct bytes digest_finish(struct digest *digest);
char *digest_finish_hex(struct digest *digest);

/* NULL for an unknown algorithm. */
char *digest_hex(struct arena *arena, const char *algorithm, struct bytes content, struct error *err);
bool digest_hmac(struct arena *arena, const char *algorithm, struct bytes key, struct bytes content,
                 struct bytes *mac, struct error *err);

enum {
    SHA256_SIZE = 32,
    DIGEST_KEY_SIZE = 32,
};

void digest_sha256(struct bytes content, unsigned char hash[SHA256_SIZE]);
char *digest_sha256_hex(struct arena *arena, struct bytes content);

/* Takes the same time wherever they differ. */
bool secrets_equal(struct bytes left, struct bytes right);

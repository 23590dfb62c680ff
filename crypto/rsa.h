/* RSA, in the four ways that Salt uses it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "crypto/envelope.h"

struct rsa_key;

enum rsa_hash {
    RSA_SHA1,
    RSA_SHA224,
};

/* From "OAEP-SHA224" and its like, where `scheme` is "OAEP" or "PKCS1v15". No name means SHA-1. */
bool rsa_hash_parse(const char *scheme, const char *name, enum rsa_hash *hash);

struct rsa_key *rsa_generate(size_t bits, struct error *err);
struct rsa_key *rsa_from_public_pem(struct bytes pem, struct error *err);
/* A `passphrase` may be NULL, here and below. */
struct rsa_key *rsa_from_private_pem(struct bytes pem, const char *passphrase, struct error *err);
void rsa_free(struct rsa_key *key);

/* Without the last newline, as it is sent and compared. */
char *rsa_public_pem(struct arena *arena, const struct rsa_key *key);
/* Appends PKCS#1. Wipe the buffer afterwards. */
void rsa_private_pem(struct buffer *out, const struct rsa_key *key, const char *passphrase);

/* OAEP. It carries only symmetric keys, so that is what these take and give. */
struct bytes rsa_wrap(struct arena *arena, const struct rsa_key *key, enum rsa_hash hash,
                      const struct secret *secret);
bool rsa_unwrap(const struct rsa_key *key, enum rsa_hash hash, struct bytes wrapped, struct secret *secret);

/* PKCS#1 v1.5. */
struct bytes rsa_sign(struct arena *arena, const struct rsa_key *key, enum rsa_hash hash,
                      struct bytes content);
bool rsa_verify(const struct rsa_key *key, enum rsa_hash hash, struct bytes content, struct bytes signature);

/* X9.31 with no hash, over at most 64 bytes. */
struct bytes rsa_x931_sign(struct arena *arena, const struct rsa_key *key, struct bytes content);
bool rsa_x931_verify(const struct rsa_key *key, struct bytes content, struct bytes signature);

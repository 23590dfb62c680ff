/* Salt's symmetric keys, and the AES-192-CBC and HMAC-SHA256 envelope that they seal. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

enum {
    SECRET_SIZE = 56,
    SECRET_TEXT_SIZE = 76,
    NONCE_SIZE = 32,
};

/* Keep a secret out of arenas, and wipe it when done. */
struct secret {
    unsigned char raw[SECRET_SIZE];
};

/* The form in which a key is stored, sent and hashed. */
struct secret_text {
    char base64[SECRET_TEXT_SIZE + 1];
};

void secret_generate(struct secret *secret);
/* A key that only a holder of `parent` can compute, different for each `label`. */
void secret_derive(struct secret *secret, const struct secret *parent, struct bytes label);
bool secret_is(const struct secret *secret, const struct secret *other);
bool secret_from_text(struct secret *secret, struct bytes text);
/* The result points into `text`. */
struct bytes secret_to_text(const struct secret *secret, struct secret_text *text);

#define WIPE(object) explicit_bzero(&(object), sizeof(object))

/* 32 random hex digits. */
char *nonce_new(struct arena *arena);

/* `nonce` is empty, or what the request that this answers held. */
struct bytes envelope_seal(struct arena *arena, const struct secret *key, const struct value *content,
                           struct bytes nonce);
/* Nothing is decrypted until the HMAC is right. For a wrong key, err->code is EBADMSG. */
struct value *envelope_open(struct arena *arena, const struct secret *key, struct bytes sealed,
                            struct bytes nonce, struct error *err);

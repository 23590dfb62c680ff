/*
 * A sequence of records under one key, by AES-256-GCM. The count is the IV, so each record opens once, in
 * its place.
 */
#pragma once

#include "common/base/buffer.h"

enum {
    RECORD_KEY_SIZE = 32,
};

/* Each end has a copy. Wipe it when done. */
struct record_key {
    unsigned char raw[RECORD_KEY_SIZE];
    uint64_t count;
};

void record_key_generate(struct record_key *key);
/* False if `raw` has another size. */
bool record_key_from_bytes(struct record_key *key, struct bytes raw);
struct bytes record_key_bytes(const struct record_key *key);

/*
 * Encrypts what `out` holds from `start` on, in place. `about` is not sent, but must be the same to open it.
 */
void record_seal(struct record_key *key, struct bytes about, struct buffer *out, size_t start);
/* False for a record that was changed, repeated or moved. */
bool record_open(struct record_key *key, struct bytes about, struct bytes sealed, struct buffer *plain);

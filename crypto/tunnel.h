/* One connection's encryption: an X25519 exchange, then AES-256-GCM with a key and a counter for each way. */
#pragma once

#include "common/base/buffer.h"

struct tunnel;

enum {
    TUNNEL_TOKEN_SIZE = 32,
};
NEVER_NULL struct tunnel *tunnel_new(void);
/* Takes NULL. */
void tunnel_free(struct tunnel *tunnel);

/* The public half of a key that is made for this tunnel alone. */
struct bytes tunnel_token(const struct tunnel *tunnel);
/* The ends get the same keys only if they give the same `transcript`, and just one of them has `dialled`. */
bool tunnel_agree(struct tunnel *tunnel, struct bytes other_token, struct bytes transcript, bool dialled);

/* Encrypts what `out` holds from `start` on, in place. */
void tunnel_seal(struct tunnel *tunnel, struct buffer *out, size_t start);
/* False for a message that was changed, repeated or moved. */
bool tunnel_open(struct tunnel *tunnel, struct bytes sealed, struct buffer *plain);

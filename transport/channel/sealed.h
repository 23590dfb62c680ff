/* A signed-in minion's messages: sealing requests, and opening replies and publications. */
#pragma once

#include "transport/channel/signin.h"

/* A cluster's jobs have this in place of a serial, since their members' clocks need not agree. */
#define JOB_PUBLISHED_AT "published_at"

struct sealer {
    const struct config *config;
    const struct minion_key *key;
    struct credentials credentials;
};

struct bytes sealed_request(struct arena *arena, const struct sealer *sealer, const struct value *load,
                            const char *nonce);

/* `load` and `nonce` are the request's. When the master wants a new sign-in, err->code is EKEYEXPIRED. */
struct value *sealed_open_reply(struct arena *arena, const struct sealer *sealer, const struct value *load,
                                const char *nonce, struct bytes packed_reply, struct error *err);

/* How a subscriber says who it is. */
struct bytes sealed_hello(struct arena *arena, const struct sealer *sealer);
/* The same under private_jobs. `since` is the serial that it has reached. */
struct bytes sealed_private_hello(struct arena *arena, const struct sealer *sealer, const char *nonce,
                                  int64_t since);

/*
 * A heartbeat gives None. When a new sign-in may explain it, as after a change of key, err->code is EBADMSG.
 */
struct value *sealed_open_publication(struct arena *arena, const struct sealer *sealer, struct bytes payload,
                                      struct error *err);

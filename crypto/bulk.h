/*
 * The envelope of a large reply from one Brine to another: AES-256-GCM, under a key made for that reply. The
 * processor runs it several times as fast as CBC and an HMAC.
 */
#pragma once

#include "crypto/envelope.h"

/* `nonce` is what the request held. */
struct bytes bulk_seal(struct arena *arena, const struct secret *session, const struct value *content,
                       struct bytes nonce);
/* For a wrong key or nonce, or damage, err->code is EBADMSG. */
struct value *bulk_open(struct arena *arena, const struct secret *session, struct bytes sealed,
                        struct bytes nonce, struct error *err);

/* TLS as the option `ssl` describes it, on bytes that the caller carries. It loads libssl on first use. */
#pragma once

#include "common/base/buffer.h"
#include "common/config/config.h"

struct tls;

/* The start of a failure's text, unless the peer has merely gone. */
#define TLS_FAILED "TLS failed"

/* Whether the option is set at all. */
bool tls_is_wanted(const struct config *config);
/* That the option is sound, and its files can be read. True if it is not set. */
bool tls_check(const struct config *config, struct error *err);

struct tls *tls_accept(const struct config *config, struct error *err);
/* The master's certificate must be for its `name`, or for the `address` that the name led to. */
struct tls *tls_connect(const struct config *config, const char *name, const char *address,
                        struct error *err);
/* Takes NULL. */
void tls_free(struct tls *tls);

/*
 * Takes bytes from the peer, and appends their plaintext. After a failure, tls_failure says why; after a
 * close it is NULL.
 */
bool tls_receive(struct tls *tls, struct bytes sealed, struct buffer *plain);
const char *tls_failure(const struct tls *tls);
/* Nothing can be sent until the peer has been verified. */
bool tls_is_established(const struct tls *tls);
void tls_send(struct tls *tls, struct bytes plain);
/* The bytes that must go to the peer. The caller drops those that it has sent. */
NEVER_NULL struct buffer *tls_output(struct tls *tls);

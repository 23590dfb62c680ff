/* Authenticating a request: opening its envelope, and checking the minion's session and token. */
#pragma once

#include "store/pki/secrets.h"
#include "workers/request/request.h"

/* Opens a message from the network, and fills in the request's load, sender and reply key. */
bool authenticate_message(struct request *request, struct bytes packed, struct error *err);

/* Whether `id` is accepted. Its key is then in `pem`. */
bool authenticate_accepted(struct request *request, const char *id, struct bytes *pem, struct error *err);
/* Whether `id` is accepted and `token` was made with its key, which is then in `pem`. */
bool authenticate_token(struct request *request, const char *id, struct bytes token, struct bytes *pem,
                        struct error *err);

/* Derives a minion's session key, which is the same for as long as the secrets and the minion's key are. */
void authenticate_session_key(struct secret *session, const struct master_secrets *secrets, const char *id,
                              struct bytes pem);

/* Tokens in the replicated state, so that a login or a logout on one member holds on all. */
#pragma once

#include "transport/ipc/ipc.h"

/* Takes {hash}, and replies with the login or None. */
void tokens_serve_find(void *owner, struct ipc_request *request);
/* Takes {hash, login?}. */
void tokens_serve_change(void *owner, struct ipc_request *request);

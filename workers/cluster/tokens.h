/* Tokens in the replicated state, so that a login or a logout on one member holds on all. */
#pragma once

#include "transport/ipc/ipc.h"

/* These serve a struct cluster_find_token and a struct cluster_change_token. */
void tokens_serve_find(void *owner, struct ipc_request *request);
void tokens_serve_change(void *owner, struct ipc_request *request);

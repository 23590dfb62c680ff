/* The registry of rings and routes. transport/rpc/cluster.h has the messages. */
#pragma once

#include "workers/cluster/cluster.h"

void rings_serve_create(void *owner, struct ipc_request *request);
void rings_serve_destroy(void *owner, struct ipc_request *request);
void rings_serve_set(void *owner, struct ipc_request *request);
void rings_serve_route(void *owner, struct ipc_request *request);

/* The registry of rings and routes. Each takes its runner's arguments, by their names. */
#pragma once

#include "workers/cluster/cluster.h"

void rings_serve_create(void *owner, struct ipc_request *request);
void rings_serve_destroy(void *owner, struct ipc_request *request);
void rings_serve_set(void *owner, struct ipc_request *request);
/* Without `ring`, it clears the route. */
void rings_serve_route(void *owner, struct ipc_request *request);

/* A proxy for the publishers of all members. Its operations take and return the same as a publisher's. */
#pragma once

#include "workers/cluster/cluster.h"

void publisher_proxy_serve_publish(void *owner, struct ipc_request *request);
void publisher_proxy_serve_minions(void *owner, struct ipc_request *request);
/* Tells the other members' publishers that a minion has been `heard`. */
void publisher_proxy_serve_heard(void *owner, struct ipc_request *request);
/* For a peer: passes the request on to this member's publisher. */
void publisher_proxy_serve_peer(void *owner, struct ipc_request *request);

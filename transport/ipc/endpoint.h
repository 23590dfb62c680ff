/* Every socket that a daemon listens on. */
#pragma once

#include "common/config/config.h"

enum endpoint {
    ENDPOINT_CONTROL,
    ENDPOINT_EVENT_PUB,
    ENDPOINT_EVENT_PULL,

    ENDPOINT_PUBLISH_PORT,
    ENDPOINT_RET_PORT,
    ENDPOINT_PUBLISHER,
    ENDPOINT_ROUTER,   /* for commands and the other workers */
    ENDPOINT_HANDLERS, /* the router's too, for the request handlers */
    ENDPOINT_STORE,
    ENDPOINT_POOL_PORT,
    ENDPOINT_CLUSTER,

    ENDPOINT_GATE, /* the one that other users may reach */
    ENDPOINT_API_PORT,
    ENDPOINT_LINK,
    ENDPOINT_JOBS,
    ENDPOINT_SCHEDULER,

    ENDPOINT_COUNT,
};

#define ENDPOINT_BIT(endpoint) (1U << (endpoint))

/* The path of a Unix socket in sock_dir, or NULL for a port. */
const char *endpoint_path(struct arena *arena, const struct config *config, enum endpoint endpoint);

/*
 * In a cluster, a message for the publisher or the store goes to the `cluster` worker, and so to every
 * member.
 */
static inline enum endpoint endpoint_or_proxy(const struct config *config, enum endpoint endpoint)
{
    bool has_proxy = endpoint == ENDPOINT_PUBLISHER || endpoint == ENDPOINT_STORE;

    return has_proxy && config->cluster_id ? ENDPOINT_CLUSTER : endpoint;
}

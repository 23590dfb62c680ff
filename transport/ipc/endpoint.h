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

    ENDPOINT_LINK,
    ENDPOINT_JOBS,
    ENDPOINT_SCHEDULER,

    ENDPOINT_COUNT,
};

#define ENDPOINT_BIT(endpoint) (1U << (endpoint))

/* The path of a Unix socket in sock_dir, or NULL for one of the two ports. */
const char *endpoint_path(struct arena *arena, const struct config *config, enum endpoint endpoint);

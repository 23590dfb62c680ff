/* One request and its reply, through libcurl. For client.c alone. */
#pragma once

#include "transport/http/client.h"

/* The URL holds no credentials. `location` is where a redirect points, or NULL. */
bool http_exchange(struct arena *arena, const struct config *config, const struct http_request *request,
                   struct http_response *response, const char **location, struct error *err);

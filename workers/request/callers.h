/* Identifying the user behind a request that commands the master: the local key, eauth or a token. */
#pragma once

#include "workers/request/request.h"

/* Fills in request->caller and calls `serve`, now or later, or else ends the request. */
void callers_identify(struct request *request, void (*serve)(struct request *request));

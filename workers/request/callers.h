/* Who is behind a request that commands the master. */
#pragma once

#include "workers/request/request.h"

/* Fills in request->caller and calls `serve`, now or later, or else ends the request. */
void callers_identify(struct request *request, void (*serve)(struct request *request));

/* Whether the caller may know of that job: it is their own, or they are the operator. A job that is not
 * stored is no one's. */
bool caller_owns_job(const struct request *request, const char *jid, bool *is_stored);

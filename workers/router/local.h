/* Requests from commands and other workers. The socket's mode is their credential. */
#pragma once

#include "workers/router/admission.h"
#include "workers/router/dispatch.h"

struct local_requests {
    struct dispatcher *dispatcher;
    const struct admission *admission;
    double started; /* by clock_steady */
};

NEVER_NULL struct ipc_server *local_requests_serve(struct worker *worker, struct local_requests *local);

/* Taking a result, from a minion or from a syndic. */
#pragma once

#include "workers/request/request.h"

/* Takes the signature out of the load. Returns why the request must be dropped, or NULL. */
const char *returns_check_signature(struct request *request);
/* Ends the request, so that the sender does not try again. */
void returns_drop(struct request *request, const char *problem);
/* A copy of `load`, in which Salt's minions and syndics repeat a job's arguments as they got them. */
struct value *returns_redact_arguments(struct arena *arena, const struct value *load);
/* Stores and announces `load`, whose id has been checked. `done` may be called at once. */
void returns_store(struct request *request, const struct value *load, ipc_done *done, void *context);

/* The AES and session keys, which every member takes from the replicated state. */
#pragma once

#include "workers/cluster/cluster.h"

void shared_secrets_rotate(struct transaction *transaction, bool sessions_too);
/* Whether they are older than publish_session. */
bool shared_secrets_are_old(const struct cluster *cluster);
/* Gives them to the handlers, if those have others. A failure ends the worker. */
void shared_secrets_install(struct cluster *cluster);

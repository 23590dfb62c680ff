/* The AES and session keys, which every member takes from the replicated state. */
#pragma once

#include "workers/cluster/cluster.h"

void shared_secrets_rotate(struct transaction *transaction, bool sessions_too);
/* Whether the keys are older than publish_session. */
bool shared_secrets_are_old(const struct cluster *cluster);
/* Gives the keys to the request handlers, if theirs differ. A failure ends the worker. */
void shared_secrets_install(struct cluster *cluster);

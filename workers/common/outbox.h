/* A queue of events for the master, in order. They wait, up to a bound, while no master can be reached. */
#pragma once

#include "supervisor/worker.h"

struct outbox;

NEVER_NULL struct outbox *outbox_new(struct worker *worker);
void outbox_free(struct outbox *outbox);
/* Takes a list of {tag, data}. A minion without masters fires them on its own bus. */
void outbox_add(struct outbox *outbox, const struct value *events);

/* One publication on its way out, in the form that each subscriber takes. */
#pragma once

#include "transport/channel/private_publication.h"
#include "workers/publisher/presence.h"

/* Start one as `= {{payload}}`. */
struct outgoing_job {
    struct wire_broadcast shared;
    struct wire_broadcast private; /* without a payload until a subscriber needs it */
    struct private_publication sealed;
};

void outgoing_send(struct outgoing_job *outgoing, struct subscriber *subscriber);
void outgoing_release(struct outgoing_job *outgoing);

#include "workers/cluster/overflow.h"

#include "transport/io/stream.h"
#include "workers/cluster/log_limited.h"

enum {
    /* More than jobs and results take, which wait instead. */
    MOST_UNSENT = 64 << 20,
};

bool overflow_tell(struct cluster *cluster, struct ipc *ipc, const char *op, const struct value *body)
{
    if (!ipc_is_connected(ipc) || stream_queued(ipc_stream(ipc)) < MOST_UNSENT) {
        ipc_tell(ipc, op, body);
        return true;
    }
    cluster->queues.messages_dropped++;
    log_limited(cluster, "Dropping the message '%s' for a member or a publisher that is 64 MiB behind", op);
    return false;
}

void overflow_refuse(struct cluster *cluster, struct ipc_request *request, const char *why)
{
    cluster->queues.requests_refused++;
    log_limited(cluster, "Refusing the request '%s': %s", request->op, why);
    ipc_refuse(request, "%s", why);
}

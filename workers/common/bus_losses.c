#include "workers/common/bus_losses.h"

#include "common/base/log.h"

void bus_losses_report(struct bus_losses *losses, struct worker *worker)
{
    worker_report_total(worker, "bus_connections_dropped", &losses->count);
}

void bus_losses_note(struct bus_losses *losses, const char *why)
{
    losses->count++;
    if (log_limit_allows(&losses->last))
        log_warning("Lost the event bus, and perhaps events: %s", why);
}

/*
 * Counts a listener's lost connections. The bus disconnects a listener that falls behind, or restarts. Either
 * way the listener misses events.
 */
#pragma once

#include "supervisor/worker.h"

/* Part of its owner's struct. */
struct bus_losses {
    size_t count;
    double last;
};

/* Shows the count as the metric bus_connections_dropped. */
void bus_losses_report(struct bus_losses *losses, struct worker *worker);
/* Counts a loss, and logs the first of a series. */
void bus_losses_note(struct bus_losses *losses, const char *why);

#include "workers/common/outbox.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "modules/minion_host.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "transport/ipc/ipc.h"
#include "transport/rpc/link.h"

enum {
    BATCH_BYTES = 4 << 20,
    RETRY_SECONDS = 1,
};

struct outbox {
    const struct config *config;
    struct ipc *link;
    struct event_sender *own_bus;
    struct value *sending; /* each of these two lists has an arena to itself, or is NULL */
    struct value *waiting;
    struct timer retry;
    double last_dropped;
    size_t dropped;
};

static void on_sent(void *context, const struct value *result, const char *failure);

static void send_batch(void *owner)
{
    struct outbox *outbox = owner;
    struct arena *arena = arena_new();
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "_minion_event");
    map_set(load, "pretag",
            outbox->config->companion == COMPANION_SYNDIC
                ? value_printf(arena, "syndic/%s", outbox->config->id)
                : value_null());
    map_set(load, "events", outbox->sending);
    link_request_send(outbox->link, &(struct link_request){.load = load}, on_sent, outbox);
    arena_free(arena);
}

static void send_waiting(struct outbox *outbox)
{
    if (outbox->sending || !outbox->waiting)
        return;
    outbox->sending = outbox->waiting;
    outbox->waiting = NULL;
    send_batch(outbox);
}

static void on_sent(void *context, const struct value *result, const char *failure)
{
    struct outbox *outbox = context;

    if (!result) {
        log_debug("Events have not reached a master yet: %s", failure);
        timer_after(&outbox->retry, RETRY_SECONDS);
        return;
    }
    arena_free(outbox->sending->arena);
    outbox->sending = NULL;
    send_waiting(outbox);
}

static void enqueue(struct outbox *outbox, const struct value *event)
{
    if (!outbox->waiting)
        outbox->waiting = value_list(arena_new());
    if (arena_size(outbox->waiting->arena) < BATCH_BYTES) {
        list_append(outbox->waiting, value_copy(outbox->waiting->arena, event));
        return;
    }
    if (log_limit_allows(&outbox->last_dropped))
        log_warning("Dropping events: %d MiB of them already wait for a master", BATCH_BYTES >> 20);
    outbox->dropped++;
}

void outbox_add(struct outbox *outbox, const struct value *events)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct value *event = events->items[i];

        if (minion_is_masterless(outbox->config))
            event_send(outbox->own_bus, map_cstring(event, "tag"), map_get(event, "data"));
        else
            enqueue(outbox, event);
    }
    send_waiting(outbox);
}

struct outbox *outbox_new(struct worker *worker)
{
    struct outbox *outbox = xmalloc(sizeof *outbox);

    *outbox =
        (struct outbox){worker->config, ipc_dial(worker->loop, worker->config, ENDPOINT_LINK, NULL, NULL),
                        worker_event_sender_new(worker)};
    timer_init(&outbox->retry, worker->loop, send_batch, outbox);
    worker_report_total(worker, "dropped", &outbox->dropped);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    ipc_free(outbox->link);
    event_sender_free(outbox->own_bus);
    timer_stop(&outbox->retry);
    arena_free(outbox->sending ? outbox->sending->arena : NULL);
    arena_free(outbox->waiting ? outbox->waiting->arena : NULL);
    free(outbox);
}

/* The event bus: every frame that a sender writes goes to every listener. */
#include <bsd/sys/queue.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "transport/io/listener.h"
#include "transport/io/stream.h"
#include "transport/ipc/event.h"
#include "workers/common/confine.h"
#include "workers/workers.h"

struct bus_client {
    LIST_ENTRY(bus_client) link;
    struct bus *bus;
    struct stream *stream;
    struct msgpack_scan scan;
    bool listens;
};

LIST_HEAD(clients, bus_client);

struct bus {
    struct worker *worker;
    struct listener pull;
    struct listener pub;
    struct clients senders;
    struct clients listeners;
    size_t listener_count;
    size_t events;
    size_t cut_off;
    double last_cut_off;
};

static void client_free(struct bus_client *client)
{
    client->bus->listener_count -= client->listens;
    LIST_REMOVE(client, link);
    stream_free(client->stream);
    free(client);
}

/* A listener that cannot keep up is disconnected, which it can notice; a gap in its events it could not. */
static void broadcast(struct bus *bus, struct blob *frames)
{
    struct bus_client *listener;
    struct bus_client *next;

    /* Whoever connected before these events were fired must get them. */
    listener_accept_now(&bus->pub);
    LIST_FOREACH_SAFE(listener, &bus->listeners, link, next) {
        if (stream_queued(listener->stream) <=
            bus->worker->config->event_queue_bytes + bus->worker->config->max_event_size) {
            stream_share(listener->stream, frames);
            continue;
        }
        if (log_limit_allows(&bus->last_cut_off))
            log_warning("Disconnected a listener that fell more than event_queue_bytes behind");
        bus->cut_off++;
        client_free(listener);
    }
}

static size_t on_sender_data(void *owner, struct bytes input)
{
    struct bus_client *sender = owner;
    struct blob *frames = blob_new();
    enum scan_result scanned = SCAN_WHOLE;
    size_t taken = 0;

    while (taken < input.len && scanned == SCAN_WHOLE) {
        struct bytes frame;
        struct bytes body;
        size_t used;

        scanned = event_frame_read(&sender->scan, bytes_from(input, taken), &frame, &used);
        /* Listeners get no lengths, so one bad frame would garble all that follows it. */
        if (scanned == SCAN_WHOLE && !(msgpack_is_whole(frame) && msgpack_field(frame, "body", &body)))
            scanned = SCAN_INVALID;
        if (scanned == SCAN_WHOLE) {
            buffer_add(&frames->content, frame);
            sender->bus->events++;
            taken += used;
        }
    }
    if (taken)
        broadcast(sender->bus, frames);
    blob_release(frames);
    if (scanned == SCAN_INVALID) {
        log_warning("Disconnected a sender whose frame is malformed or too large");
        stream_abort(sender->stream, "bad frame");
    }
    return taken;
}

static size_t on_listener_data(void *owner UNUSED, struct bytes input)
{
    return input.len;
}

static void on_closed(void *owner, const char *why UNUSED)
{
    client_free(owner);
}

static void add_client(struct bus *bus, int fd, bool listens)
{
    static const struct stream_events of_sender = {on_sender_data, on_closed};
    static const struct stream_events of_listener = {on_listener_data, on_closed};
    struct bus_client *client = xmalloc(sizeof *client);

    *client = (struct bus_client){.bus = bus, .listens = listens};
    client->stream = stream_new(bus->worker->loop, fd, listens ? &of_listener : &of_sender, client);
    bus->listener_count += listens;
    LIST_INSERT_HEAD(listens ? &bus->listeners : &bus->senders, client, link);
}

static void on_sender(void *owner, int fd)
{
    add_client(owner, fd, false);
}

static void on_listener(void *owner, int fd)
{
    add_client(owner, fd, true);
}

static void free_clients(struct clients *clients)
{
    struct bus_client *client;
    struct bus_client *next;

    LIST_FOREACH_SAFE(client, clients, link, next)
        client_free(client);
}

bool events_main(struct worker *self, struct error *err)
{
    static const struct listener_events senders = {on_sender};
    static const struct listener_events listeners = {on_listener};
    struct bus bus = {self};

    listener_start(&bus.pull, self->loop, worker_socket(self, ENDPOINT_EVENT_PULL), &senders, &bus);
    listener_start(&bus.pub, self->loop, worker_socket(self, ENDPOINT_EVENT_PUB), &listeners, &bus);
    worker_report_total(self, "events", &bus.events);
    worker_report(self, "listeners", &bus.listener_count);
    worker_report_total(self, "slow_listeners_dropped", &bus.cut_off);

    bool ok = worker_run_confined(self, ALLOW_NO_MORE, err);

    free_clients(&bus.senders);
    free_clients(&bus.listeners);
    return ok;
}

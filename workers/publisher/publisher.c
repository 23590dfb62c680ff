/* The `publisher` worker: the publish port, and the operations that other workers call. */
#include "workers/publisher/publisher.h"

#include "common/base/clock.h"
#include "crypto/start.h"
#include "transport/rpc/publisher.h"
#include "workers/common/confine.h"
#include "workers/workers.h"

static void serve_heard(void *owner, struct ipc_request *request)
{
    struct publisher *publisher = owner;
    struct publisher_heard heard;

    if (!publisher_heard_receive(request, &heard))
        return;

    struct known_minion *minion = presence_heard(&publisher->presence, heard.id, heard.address);

    if (heard.is_brine && TAILQ_EMPTY(&minion->connections)) {
        minion->is_brine = heard.is_brine->boolean;
        minion->signed_in_at = clock_steady();
    }
    if (heard.subscribed)
        minion->signed_in_at = 0;
    minion->has_signed_in_as_salt |= heard.is_brine && !heard.is_brine->boolean;
    minion->has_subscribed_as_brine |= heard.subscribed_as_brine;
    ipc_reply(request, NULL);
}

static void serve_minions(void *owner, struct ipc_request *request)
{
    struct publisher *publisher = owner;

    ipc_reply(request, presence_connected(&publisher->presence, request->arena));
}

static void drop_all(struct subscribers *subscribers)
{
    struct subscriber *subscriber;
    struct subscriber *next;

    TAILQ_FOREACH_SAFE(subscriber, subscribers, link, next)
        subscriber_free(subscriber);
}

static void drop_minions_outside(struct presence *presence, const struct value *kept)
{
    struct known_minion *next;

    for (struct known_minion *minion = presence_next(presence, NULL); minion; minion = next) {
        next = presence_next(presence, minion);
        if (map_get(kept, minion->id))
            continue;
        drop_all(&minion->connections);
        presence_forget(presence, minion);
    }
}

/* A minion whose key is gone is disconnected, so that it knows, rather than wait for jobs that never come. */
static void serve_keep_minions(void *owner, struct ipc_request *request)
{
    struct publisher *publisher = owner;
    struct value *kept = value_map(request->arena);

    if (!value_is(request->body, VALUE_LIST)) {
        ipc_refuse(request, "the message 'keep_minions' must be a list");
        return;
    }
    for (size_t i = 0; i < request->body->count; i++)
        map_put(kept, request->body->items[i], value_null());
    drop_minions_outside(&publisher->presence, kept);
    ipc_reply(request, NULL);
}

/* For a master that has left its cluster. */
static void serve_dismiss_all(void *owner, struct ipc_request *request)
{
    struct publisher *publisher = owner;

    drop_all(&publisher->presence.unnamed);
    drop_minions_outside(&publisher->presence, NULL);
    ipc_reply(request, NULL);
}

static void serve_delivered(void *owner, struct ipc_request *request)
{
    struct publisher *publisher = owner;
    struct publisher_delivered delivered;

    if (!publisher_delivered_receive(request, &delivered))
        return;
    backlog_confirm(&publisher->backlog, delivered.serial, delivered.minions);
    ipc_reply(request, NULL);
}

static void count_connected(void *context)
{
    struct publisher *publisher = context;

    publisher->connected = presence_count_connected(&publisher->presence);
}

bool publisher_main(struct worker *self, struct error *err)
{
    static const struct ipc_op ops[] = {
        {"publish", deliver_publication},
        {"delivered", serve_delivered},
        {"dismiss_all", serve_dismiss_all},
        {"heard", serve_heard},
        {"minions", serve_minions},
        {"keep_minions", serve_keep_minions},
        {0},
    };
    static const struct ipc_service service = {ops};
    struct publisher publisher = {self, .started = clock_steady(),
                                  .latest_serial = self->config->cluster_id ? clock_unix_micros() : 1};
    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_PUBLISHER), &service, &publisher);

    ipc_server_when_full(server, subscriber_listener_events.make_room, &publisher);
    crypto_start(); /* while it can still read its configuration */
    presence_init(&publisher.presence);
    backlog_init(&publisher.backlog, self->loop, self->config);
    publisher.router = ipc_dial(self->loop, self->config, ENDPOINT_ROUTER, NULL, NULL);
    listener_start(&publisher.listener, self->loop, worker_socket(self, ENDPOINT_PUBLISH_PORT),
                   &subscriber_listener_events, &publisher);
    worker_before_report(self, count_connected, &publisher);
    worker_report(self, "connected_minions", &publisher.connected);
    worker_report(self, "backlog_bytes", &publisher.backlog.bytes);
    worker_report(self, "subscribers", &publisher.presence.subscriber_count);
    worker_report_total(self, "publications", &publisher.publications);
    worker_report_total(self, "slow_subscribers_dropped", &publisher.too_slow);
    worker_report_total(self, "strangers_dropped", &publisher.unidentified_dropped);
    worker_report_total(self, "backlog_dropped", &publisher.backlog.dropped);

    bool ok = worker_run_confined(self, ALLOW_LOCAL_SOCKETS | ALLOW_TLS, err);

    drop_all(&publisher.presence.unnamed);
    drop_minions_outside(&publisher.presence, NULL);
    backlog_release(&publisher.backlog);
    ipc_free(publisher.router);
    ipc_server_free(server);
    return ok;
}

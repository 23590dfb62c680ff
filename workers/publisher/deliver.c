/* Sending one publication, and deciding which of its minions are worth waiting for. */
#include <math.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "transport/rpc/publisher.h"
#include "workers/publisher/outgoing.h"
#include "workers/publisher/publisher.h"

/* A minion whose connection broke no longer ago than this is taken to be on its way back. */
static const double RECONNECTING_SECONDS = 60;
/*
 * For this long after the publisher starts, any minion is taken to be on its way: a back-off, and a sign-in.
 */
static const double STARTING_SECONDS = 15;
/* And for this long, a minion that has signed in. It may be only brine-call, which never subscribes. */
static const double SUBSCRIBING_SECONDS = 5;

struct delivery {
    struct publisher *publisher;
    struct outgoing_job job;
    struct outgoing_job restricted;
    struct recent_job *recent;
    double now;
    bool reached_unnamed;
    bool some_are_arriving;
    bool expects_unidentified; /* another member of the cluster has gone, and its minions may come here */
    struct value *absent;
    struct value *awaited; /* {id: for how many seconds} */
};

static void send_to(struct delivery *delivery, struct outgoing_job *outgoing, struct subscriber *subscriber)
{
    struct stream *stream = wire_stream(subscriber->wire);

    if (stream_queued(stream) <= delivery->publisher->worker->config->publish_queue_bytes) {
        outgoing_send(outgoing, subscriber);
        return;
    }
    log_warning("Disconnecting the subscriber at %s, which is more than publish_queue_bytes behind",
                wire_peer_address(subscriber->wire));
    delivery->publisher->too_slow++;
    stream_abort(stream, "it does not read its publications");
}

static void send_to_minion(struct delivery *delivery, struct known_minion *minion)
{
    struct subscriber *subscriber;

    TAILQ_FOREACH(subscriber, &minion->connections, link)
        send_to(delivery, &delivery->job, subscriber);
}

/* A syndic is known to the handlers only once it has passed on a result. */
static void send_to_possible_syndics(struct delivery *delivery, struct arena *arena,
                                     const struct value *minions)
{
    struct presence *presence = &delivery->publisher->presence;
    struct value *served = value_map(arena);
    struct subscriber *subscriber;

    for (size_t i = 0; i < minions->count; i++)
        map_put(served, minions->items[i], value_null());
    for (struct known_minion *minion = presence_next(presence, NULL); minion;
         minion = presence_next(presence, minion)) {
        TAILQ_FOREACH(subscriber, &minion->connections, link) {
            if (!map_get(served, minion->id) && (!subscriber->is_private || subscriber->is_syndic))
                send_to(delivery, &delivery->restricted, subscriber);
        }
    }
}

/*
 * Anyone can be an unnamed subscriber, so they get only the jobs that cannot otherwise reach their minions.
 */
static bool needs_unnamed(struct presence *presence, const struct value *minions)
{
    for (size_t i = 0; !TAILQ_EMPTY(&presence->unnamed) && i < minions->count; i++) {
        if (presence_may_be_unnamed(presence_find(presence, value_cstring(minions->items[i]))))
            return true;
    }
    return false;
}

static void send_to_unnamed(struct delivery *delivery, bool is_needed)
{
    struct subscriber *subscriber;

    TAILQ_FOREACH(subscriber, &delivery->publisher->presence.unnamed, link) {
        bool reachable = !subscriber->is_brine && wire_is_established(subscriber->wire);

        if (reachable && is_needed)
            send_to(delivery, &delivery->restricted, subscriber);
        delivery->reached_unnamed |= reachable && is_needed;
        delivery->some_are_arriving |= !reachable;
    }
}

/* Until when to keep the job for a minion that has no connection under its name; the past if not at all. */
static double owed_until(const struct delivery *delivery, const struct known_minion *minion)
{
    double expires = delivery->recent->expires;

    if (minion && minion->lost_at && delivery->now - minion->lost_at < RECONNECTING_SECONDS)
        return expires;
    if (delivery->expects_unidentified || (minion && delivery->some_are_arriving))
        return expires;
    if (minion && minion->is_brine)
        return minion->signed_in_at ? fmin(expires, minion->signed_in_at + SUBSCRIBING_SECONDS) : 0;
    return fmin(expires, delivery->publisher->started + STARTING_SECONDS);
}

static void account_for(struct delivery *delivery, const struct value *id, const struct known_minion *minion)
{
    struct recent_job *recent = delivery->recent;
    bool is_brine = minion && minion->is_brine;

    /* A job that another member sent may not have arrived, and the minion may come here to say so. */
    if (delivery->publisher->worker->config->cluster_id)
        map_set(recent->sent, value_cstring(id), value_null());
    if (minion && !TAILQ_EMPTY(&minion->connections)) {
        if (is_brine)
            map_set(recent->sent, minion->id, value_null());
        return;
    }
    /* The minion may be an unnamed subscriber and have the job already, so it must not get it again. */
    if (!is_brine && delivery->reached_unnamed)
        return;

    double until = owed_until(delivery, minion);

    if (until <= delivery->now) {
        list_append(delivery->absent, id);
        return;
    }
    map_set(recent->owed, value_cstring(id), value_float(recent->arena, until));
    map_put(delivery->awaited, id, value_float(delivery->awaited->arena, until - delivery->now));
}

static void reply(const struct delivery *delivery, struct ipc_request *request)
{
    struct publisher_publish_reply result = {.absent = delivery->absent, .awaited = delivery->awaited};

    ipc_reply(request, publisher_publish_reply_pack(request->arena, &result));
}

void deliver_publication(void *owner, struct ipc_request *request)
{
    struct publisher *publisher = owner;
    struct presence *presence = &publisher->presence;
    struct publisher_publish order;

    if (!publisher_publish_receive(request, &order))
        return;

    const struct value *minions = order.minions;
    const struct value *restricted = order.restricted ? order.restricted : order.payload;
    struct delivery delivery = {
        publisher, {{order.payload->text}}, {{restricted->text}}, .now = clock_steady()};

    publisher->publications++;
    if (order.serial > publisher->latest_serial)
        publisher->latest_serial = order.serial;
    delivery.expects_unidentified = order.lost_member;
    delivery.recent = recent_new(order.serial, order.timeout);
    delivery.absent = value_list(request->arena);
    delivery.awaited = value_map(request->arena);

    send_to_unnamed(&delivery, order.to_syndics || needs_unnamed(presence, minions));
    if (order.to_syndics)
        send_to_possible_syndics(&delivery, request->arena, minions);
    for (size_t i = 0; i < minions->count; i++) {
        struct known_minion *minion = presence_find(presence, value_cstring(minions->items[i]));

        if (minion)
            send_to_minion(&delivery, minion);
        account_for(&delivery, minions->items[i], minion);
    }
    outgoing_release(&delivery.job);
    outgoing_release(&delivery.restricted);
    backlog_keep(&publisher->backlog, delivery.recent, order.payload->text);
    reply(&delivery, request);
}

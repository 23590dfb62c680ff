#include "workers/cluster/feed.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/config/identity.h"
#include "store/pki/syndics.h"
#include "transport/ipc/event.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/peers.h"

/* A member that is out of reach for longer misses events, which would be stale by then. */
static const double LONGEST_KEPT = 30;
static const double RECONNECT_SECONDS = 0.05;

enum {
    FULL_BATCH = 1 << 20,
    /* Senders wait once this part of event_queue_bytes is full, which leaves room for what is on its way. */
    PARTS_OF_QUEUE = 8,
};

struct noted_event {
    TAILQ_ENTRY(noted_event) link;
    uint64_t number;
    uint64_t offset; /* the bytes of all before it */
    double noted_at;
    size_t tag_len;
    size_t len;
    char content[]; /* the tag, then the packed data */
};

struct feed {
    struct cluster *cluster;
    struct event_listener *listener;
    double listen_at;
    bool has_gap;
    struct event_sender *sender;
    int64_t epoch; /* tells this process's numbers from the last one's */
    uint64_t latest;
    uint64_t end; /* the next event's offset */
    TAILQ_HEAD(, noted_event) events;
    size_t bytes;
    size_t dropped;
    size_t waited;
};

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct feed *feed = owner;
    struct cluster *cluster = feed->cluster;
    struct bytes origin;

    if (feed->has_gap)
        log_limited(cluster,
                    "The other members may have missed events, as this one lost its bus for a moment");
    feed->has_gap = false;
    if (msgpack_field(data, EVENT_ORIGIN, &origin))
        return;

    struct noted_event *event = xmalloc(sizeof *event + tag.len + data.len);

    *event = (struct noted_event){
        .number = ++feed->latest, feed->end, clock_steady(), tag.len, tag.len + data.len};
    memcpy(event->content, tag.data, tag.len);
    memcpy(event->content + tag.len, data.data, data.len);
    TAILQ_INSERT_TAIL(&feed->events, event, link);
    feed->bytes += event->len;
    feed->end += event->len;
    for (size_t i = 0; i < cluster->members.count; i++) {
        struct peer *peer = peers_get(cluster, cluster->members.all[i].name);

        if (!peer->next_event && peers_is_member(cluster, &cluster->members.all[i]))
            peer->next_event = event;
    }
}

static void on_bus_closed(void *owner, const char *why UNUSED)
{
    struct feed *feed = owner;

    event_listener_free(feed->listener);
    feed->listener = NULL;
}

static void listen_to_bus(struct feed *feed)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};
    struct error err;

    if (feed->listener || clock_steady() < feed->listen_at)
        return;
    feed->listener = event_listener_new(feed->cluster->loop, feed->cluster->config, &events, feed, &err);
    /* The socket outlasts the bus, so only an event shows that this was not the master stopping. */
    feed->has_gap = feed->listen_at != 0;
    feed->listen_at = clock_steady() + RECONNECT_SECONDS;
}

struct feed *feed_new(struct cluster *cluster)
{
    struct feed *feed = xmalloc(sizeof *feed);

    *feed = (struct feed){cluster, .epoch = clock_unix_micros()};
    feed->sender = worker_event_sender_new(cluster->worker);
    TAILQ_INIT(&feed->events);
    worker_report_total(cluster->worker, "events_dropped", &feed->dropped);
    worker_report_total(cluster->worker, "events_waited", &feed->waited);
    listen_to_bus(feed);
    return feed;
}

void feed_free(struct feed *feed)
{
    struct noted_event *event;
    struct noted_event *next;
    struct peer *peer;

    TAILQ_FOREACH(peer, &feed->cluster->peers, link) {
        if (peer->held_events)
            ipc_refuse(peer->held_events, "the master is stopping");
    }
    TAILQ_FOREACH_SAFE(event, &feed->events, link, next)
        free(event);
    event_listener_free(feed->listener);
    event_sender_free(feed->sender);
    free(feed);
}

static void on_confirmed(void *context, const struct value *confirmed, const char *failure UNUSED)
{
    struct peer *peer = context;

    while (confirmed && peer->next_event && peer->next_event->number <= peer->events_in_flight_to)
        peer->next_event = TAILQ_NEXT(peer->next_event, link);
    peer->events_in_flight_to = 0;
}

static void send_batch(const struct feed *feed, struct peer *peer, struct ipc *ipc)
{
    struct arena *arena = arena_new();
    struct value *batch = value_map(arena);
    struct value *events = value_list(arena);

    for (const struct noted_event *event = peer->next_event; event && arena_size(arena) < FULL_BATCH;
         event = TAILQ_NEXT(event, link)) {
        struct bytes content = {event->content, event->len};

        list_append(events, value_bytes(arena, bytes_slice(content, 0, event->tag_len)));
        list_append(events, value_bytes(arena, bytes_from(content, event->tag_len)));
        peer->events_in_flight_to = event->number;
    }
    map_set_int(batch, "epoch", feed->epoch);
    map_set_int(batch, "first", (int64_t)peer->next_event->number);
    map_set(batch, "events", events);
    peer->events_sent_at = clock_steady();
    ipc_call(ipc, "events", batch, on_confirmed, peer);
    arena_free(arena);
}

uint64_t feed_mark(const struct feed *feed)
{
    return feed->end;
}

bool feed_is_behind(const struct feed *feed, uint64_t mark)
{
    size_t allowed = feed->cluster->config->event_queue_bytes / PARTS_OF_QUEUE;
    const struct peer *peer;

    TAILQ_FOREACH(peer, &feed->cluster->peers, link) {
        if (peer->next_event && peer->next_event->offset + allowed < mark && peer->events_in_flight_to &&
            clock_steady() < peer->events_sent_at + STALL_SECONDS)
            return true;
    }
    return false;
}

/* Whether it can go: no member waits for it, or those that do have been moved on. */
static bool release(struct feed *feed, const struct noted_event *oldest)
{
    struct cluster *cluster = feed->cluster;
    bool must_go =
        feed->bytes > cluster->config->event_queue_bytes || clock_steady() > oldest->noted_at + LONGEST_KEPT;
    struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link) {
        if (peer->next_event != oldest)
            continue;
        if (!must_go)
            return false;
        peer->next_event = TAILQ_NEXT(oldest, link);
        feed->dropped++;
        log_limited(cluster, "The member %s misses events, as it is out of reach or event_queue_bytes behind",
                    peer->name);
    }
    return true;
}

static void take_held_batch(struct feed *feed, struct peer *peer);

void feed_tick(struct feed *feed)
{
    struct cluster *cluster = feed->cluster;
    struct noted_event *event;
    struct noted_event *next;
    struct peer *peer;

    listen_to_bus(feed);
    TAILQ_FOREACH(peer, &cluster->peers, link) {
        take_held_batch(feed, peer);
        if (peer->next_event && !peers_is_member(cluster, members_find(cluster->members, peer->name)))
            peer->next_event = NULL;

        struct ipc *ipc = peer->next_event && !peer->events_in_flight_to
                              ? links_ipc(cluster, peer->name, LINK_KIND_DATA)
                              : NULL;

        if (ipc)
            send_batch(feed, peer, ipc);
    }
    TAILQ_FOREACH_SAFE(event, &feed->events, link, next) {
        if (!release(feed, event))
            break;
        TAILQ_REMOVE(&feed->events, event, link);
        feed->bytes -= event->len;
        free(event);
    }
}

/* A syndic is connected to one member. The others know it by its events, whose tags only it may use. */
static void note_syndic(struct cluster *cluster, struct arena *arena, struct bytes tag)
{
    struct bytes rest = bytes_starts_with(tag, BYTES("salt/")) ? bytes_from(tag, strlen("salt/")) : tag;
    struct bytes id;
    struct error err;

    if (cluster->config->order_masters && bytes_starts_with(rest, BYTES("syndic/")) &&
        bytes_cut(bytes_from(rest, strlen("syndic/")), BYTES("/"), &id, &rest) && identity_valid(id) &&
        !syndics_note(cluster->config, arena_copy(arena, id), &err))
        log_limited(cluster, "Commands will take a syndic for a silent minion: %s", err.text);
}

static void relay(const struct peer *from, struct arena *arena, const struct value *tag,
                  const struct value *packed)
{
    struct error err;
    struct value *data = msgpack_unpack(arena, value_content(packed), &err);

    if (!value_is(data, VALUE_MAP) || !value_cstring(tag)) {
        log_limited(from->cluster, "Dropped an event from the member %s, whose data is no map", from->name);
        return;
    }
    note_syndic(from->cluster, arena, tag->text);
    map_set_text(data, EVENT_ORIGIN, from->name);
    event_relay(from->cluster->feed->sender, value_cstring(tag), data);
}

/* A batch comes again if its confirmation was lost. */
static void take_batch(struct peer *peer, struct ipc_request *request)
{
    const struct value *events = map_get(request->body, "events");
    int64_t epoch = value_whole(map_get(request->body, "epoch"), 0);
    uint64_t number = (uint64_t)value_whole(map_get(request->body, "first"), 0);

    if (epoch != peer->events_epoch)
        peer->events_taken = 0;
    peer->events_epoch = epoch;
    for (size_t i = 0; value_is(events, VALUE_LIST) && i + 1 < events->count; i += 2, number++) {
        if (number <= peer->events_taken)
            continue;
        peer->events_taken = number;
        relay(peer, request->arena, events->items[i], events->items[i + 1]);
    }
    ipc_reply(request, NULL);
}

static void take_held_batch(struct feed *feed, struct peer *peer)
{
    if (!peer->held_events ||
        event_sender_queued(feed->sender) > feed->cluster->config->event_queue_bytes / PARTS_OF_QUEUE)
        return;
    take_batch(peer, peer->held_events);
    peer->held_events = NULL;
}

/* A member sends one batch at a time, so an earlier one came by a link that has since broken. */
void feed_serve_events(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;
    struct feed *feed = link->cluster->feed;
    struct peer *peer = peers_get(link->cluster, link->hello.name);

    if (peer->held_events)
        ipc_refuse(peer->held_events, "a later batch has come");
    peer->held_events = request;
    take_held_batch(feed, peer);
    if (!peer->held_events)
        return;
    feed->waited++;
    log_limited(link->cluster, "The other members' events wait for this one's bus");
}

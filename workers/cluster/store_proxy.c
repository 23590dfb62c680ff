#include "workers/cluster/store_proxy.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "workers/cluster/feed.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/overflow.h"
#include "workers/cluster/peers.h"

enum {
    LARGEST_URGENT_RESULT = 64 * 1024,
    /* A member that waits for its confirmations stays below this. */
    MOST_UNSTORED_FOR_PEER = 4 * COPY_WINDOW,
    /* For changes whose senders do not wait. The others are held back by waiting. */
    MOST_UNSTORED = 128 << 20,
};

/* One of this member's own changes. */
struct write {
    TAILQ_ENTRY(write) link;
    struct store_proxy *store_proxy;
    struct ipc_request *request;
    size_t size;
    uint64_t events_before; /* a mark of feed.h */

    bool is_for_all;
    bool has_asked_own_store;
    size_t awaited;
    struct value *passed_over; /* the names of those members */
    const struct value *result;
    const char *failure;
};

struct store_proxy {
    struct cluster *cluster;
    TAILQ_HEAD(, write) held; /* results that wait for earlier ones' events to go out */
    bool is_stopping;
    size_t unstored_bytes;
    size_t results_waited;
    double last_wait;
};

struct store_proxy *store_proxy_new(struct cluster *cluster)
{
    struct store_proxy *store_proxy = xcalloc(1, sizeof *store_proxy);

    store_proxy->cluster = cluster;
    TAILQ_INIT(&store_proxy->held);
    worker_report(cluster->worker, "unstored_bytes", &store_proxy->unstored_bytes);
    worker_report_total(cluster->worker, "results_waited", &store_proxy->results_waited);
    return store_proxy;
}

static void finish(struct write *write)
{
    struct cluster *cluster = write->store_proxy->cluster;

    for (size_t i = 0; write->result && i < write->passed_over->count; i++)
        peers_get(cluster, value_cstring(write->passed_over->items[i]))->copies.has_missed = true;
    write->store_proxy->unstored_bytes -= write->size;
    ipc_relay(write->request, write->result, write->failure);
}

static void ask_own_store(struct write *write);

/* If none of a job's owners has taken it, it is kept here. */
static void count_answer(struct write *write)
{
    if (--write->awaited)
        return;
    if (write->result || write->has_asked_own_store || write->store_proxy->is_stopping)
        finish(write);
    else
        ask_own_store(write);
}

/* For a return, the result says whether it is new; it is if any owner finds so. */
static void take_result(struct write *write, const struct value *result)
{
    if (result && !value_truthy(write->result))
        write->result = value_copy(write->request->arena, result);
}

static void on_copied(void *context, struct peer *peer, bool was_passed_over, const struct value *result)
{
    struct write *write = context;

    if (was_passed_over)
        list_append_text(write->passed_over, peer->name);
    take_result(write, result);
    count_answer(write);
}

static bool is_return(const struct write *write)
{
    return strcmp(write->request->op, "save_return") == 0;
}

static bool is_job(const struct write *write)
{
    return strcmp(write->request->op, "save_job") == 0;
}

/* Changes of minions' data keep their order, so none of them is urgent. */
static void copy_to(struct write *write, const char *name)
{
    bool is_urgent = is_job(write) || (is_return(write) && write->size <= LARGEST_URGENT_RESULT);

    write->awaited++;
    copy_queue_add(peers_get(write->store_proxy->cluster, name),
                   &(struct copy_order){write->request, is_urgent, !write->is_for_all, on_copied, write});
}

static void copy_to_members(struct write *write)
{
    const struct cluster *cluster = write->store_proxy->cluster;

    for (size_t i = 0; i < cluster->members.count; i++) {
        if (peers_is_member(cluster, &cluster->members.all[i]))
            copy_to(write, cluster->members.all[i].name);
    }
}

/* This member's store has failed, so it will fetch the change from the job's other owners. */
static void note_own_miss(struct cluster *cluster)
{
    struct peer *peer;

    TAILQ_FOREACH(peer, &cluster->peers, link)
        peer->may_have_missed_data = true;
}

static void on_stored(void *context, const struct value *result, const char *failure)
{
    struct write *write = context;

    take_result(write, result);
    if (!result)
        write->failure = arena_copy(write->request->arena, bytes_of(failure));
    if (result && write->is_for_all)
        copy_to_members(write);
    else if (!result && !write->is_for_all)
        note_own_miss(write->store_proxy->cluster);
    count_answer(write);
}

static void ask_own_store(struct write *write)
{
    write->has_asked_own_store = true;
    write->awaited++;
    ipc_call(write->store_proxy->cluster->store, write->request->op, write->request->body, on_stored, write);
}

static void ask_owners(struct write *write)
{
    struct cluster *cluster = write->store_proxy->cluster;
    const struct value *body = write->request->body;
    const struct value *jid = map_get(is_job(write) ? map_get(body, "job") : body, "jid");
    const struct value *owners = ring_owners(write->request->arena, cluster->job_ring, value_content(jid));

    cluster->jobs_left_to_owners += !list_contains(owners, map_get(cluster->view, "node_id"));
    write->awaited++;
    for (size_t i = 0; i < owners->count; i++) {
        if (value_is_text(owners->items[i], cluster->identity.name))
            ask_own_store(write);
        else
            copy_to(write, value_cstring(owners->items[i]));
    }
    count_answer(write);
}

/* A change for all is acknowledged once it is durable here, and has been sent on. */
static void start(struct write *write)
{
    write->is_for_all = !write->store_proxy->cluster->job_ring || !(is_job(write) || is_return(write));
    if (write->is_for_all)
        ask_own_store(write);
    else
        ask_owners(write);
}

static void hold(struct write *write)
{
    struct store_proxy *store_proxy = write->store_proxy;

    TAILQ_INSERT_TAIL(&store_proxy->held, write, link);
    store_proxy->results_waited++;
    if (log_limit_allows(&store_proxy->last_wait))
        log_warning("Results wait for the other members to take the events of earlier ones");
}

static void serve_own(struct cluster *cluster, struct ipc_request *request)
{
    struct store_proxy *store_proxy = cluster->store_proxy;
    struct write *write = arena_alloc(request->arena, sizeof *write);

    if (!request->call && store_proxy->unstored_bytes > MOST_UNSTORED) {
        overflow_refuse(cluster, request, "this member's store is 128 MiB behind");
        return;
    }
    *write = (struct write){.store_proxy = store_proxy,
                            .request = request,
                            .size = arena_size(request->arena),
                            .events_before = feed_mark(cluster->feed),
                            .passed_over = value_list(request->arena),
                            .failure = "the master is stopping"};
    store_proxy->unstored_bytes += write->size;
    if (is_return(write) && feed_is_behind(cluster->feed, write->events_before))
        hold(write);
    else
        start(write);
}

void store_proxy_serve_job(void *owner, struct ipc_request *request)
{
    serve_own(owner, request);
}

void store_proxy_serve_minion_data(void *owner, struct ipc_request *request)
{
    if (!value_is(request->body, VALUE_MAP)) {
        ipc_refuse(request, "the message '%s' must be a map", request->op);
        return;
    }
    map_set_int((struct value *)request->body, "stamp", clock_unix_micros());
    serve_own(owner, request);
}

struct peer_write {
    struct ipc_request *request;
    struct peer *from;
    size_t size;
};

static void on_stored_for_peer(void *context, const struct value *result, const char *failure)
{
    const struct peer_write *write = context;

    write->from->unstored_bytes -= write->size;
    write->from->cluster->store_proxy->unstored_bytes -= write->size;
    write->from->may_have_missed_data |= !result;
    ipc_relay_from(write->request, write->from->cluster->store, result, failure);
}

void store_proxy_serve_peer(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;
    struct cluster *cluster = link->cluster;
    struct peer *from = peers_get(cluster, link->hello.name);
    struct peer_write *write = arena_alloc(request->arena, sizeof *write);

    if (from->unstored_bytes >= MOST_UNSTORED_FOR_PEER) {
        from->may_have_missed_data = true;
        cluster->queues.copies_deferred++;
        log_limited(cluster, "This member's store is behind, so it will fetch later what %s sends now",
                    from->name);
        ipc_refuse_as(request, REFUSAL_UNAVAILABLE, "its store is behind");
        return;
    }
    *write = (struct peer_write){request, from, arena_size(request->arena)};
    from->unstored_bytes += write->size;
    cluster->store_proxy->unstored_bytes += write->size;
    ipc_call(cluster->store, request->op, request->body, on_stored_for_peer, write);
}

void store_proxy_tick(struct store_proxy *store_proxy)
{
    struct write *write;
    struct write *next;
    struct peer *peer;

    TAILQ_FOREACH_SAFE(write, &store_proxy->held, link, next) {
        if (!store_proxy->is_stopping && feed_is_behind(store_proxy->cluster->feed, write->events_before))
            break;
        TAILQ_REMOVE(&store_proxy->held, write, link);
        if (store_proxy->is_stopping)
            finish(write);
        else
            start(write);
    }
    TAILQ_FOREACH(peer, &store_proxy->cluster->peers, link)
        copy_queue_tick(peer);
}

void store_proxy_stop(struct store_proxy *store_proxy)
{
    store_proxy->is_stopping = true;
    store_proxy_tick(store_proxy);
}

void store_proxy_free(struct store_proxy *store_proxy)
{
    free(store_proxy);
}

#include "workers/cluster/publisher_proxy.h"

#include "transport/rpc/publisher.h"
#include "workers/cluster/gather.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/overflow.h"
#include "workers/cluster/peers.h"

/* The job is on its way whatever the answers; they only say whom to wait for. */
static const double ANSWER_SECONDS = 1;
/* For this long after a member has gone, its minions may turn up at any other. */
static const double MIGRATION_SECONDS = 60;

enum {
    /*
     * Past this, a caller waits for every answer, so that no more piles up before a publisher that is behind.
     */
    MOST_UNPUBLISHED = 16 << 20,
};

struct fan_out {
    struct cluster *cluster;
    struct ipc_request *request;
    int64_t serial; /* if the request is to publish */
};

static bool has_lost_a_member(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->members.count; i++) {
        const char *name = cluster->members.all[i].name;

        if (peers_is_member(cluster, &cluster->members.all[i]) &&
            !links_find(cluster, name, LINK_KIND_DATA) && peers_silence(cluster, name) < MIGRATION_SECONDS)
            return true;
    }
    return false;
}

static void ask_every_publisher(struct cluster *cluster, struct ipc_request *request, int64_t serial,
                                gather_done *done)
{
    struct fan_out *fan_out = arena_alloc(request->arena, sizeof *fan_out);
    struct gather *gather = gather_new(cluster, done, fan_out);
    bool is_behind = cluster->unpublished_bytes > MOST_UNPUBLISHED;

    *fan_out = (struct fan_out){cluster, request, serial};
    if (is_behind) {
        cluster->queues.jobs_waited++;
        log_limited(cluster, "Jobs wait for a member's publisher, which is 16 MiB behind");
    }
    gather_charge(gather, &cluster->unpublished_bytes, arena_size(request->arena));
    gather_call(gather, cluster->identity.name, cluster->publisher, request->op, request->body);
    gather_call_members(gather, request->op, request->body);
    gather_wait(gather, is_behind ? TASK_UNLIMITED : ANSWER_SECONDS);
}

/* What the publishers have said of each minion that they could not send to. */
struct delivery_counts {
    size_t answers;
    bool is_partial;       /* some that were asked did not answer */
    struct value *misses;  /* {id: by how many} */
    struct value *awaited; /* {id: for how long at most} */
};

static void count_miss(struct delivery_counts *counts, const struct value *id)
{
    int64_t before = value_whole(map_find(counts->misses, id), 0);

    map_put(counts->misses, id, value_int(counts->misses->arena, before + 1));
}

static void count_delivery(struct delivery_counts *counts, const struct publisher_publish_reply *delivery)
{
    const struct value *absent = delivery->absent;
    const struct value *awaited = delivery->awaited;

    counts->answers++;
    for (size_t i = 0; i < absent->count; i++)
        count_miss(counts, absent->items[i]);
    for (size_t i = 0; i < awaited->count; i++) {
        struct entry entry = awaited->entries[i];

        count_miss(counts, entry.key);
        if (value_number(entry.value, 0) > value_number(map_find(counts->awaited, entry.key), 0))
            map_put(counts->awaited, entry.key, entry.value);
    }
}

static void withdraw_from_backlogs(const struct fan_out *fan_out, const struct value *ids)
{
    struct publisher_delivered delivered = {.serial = fan_out->serial, .minions = ids};
    const struct value *notice = publisher_delivered_pack(ids->arena, &delivered);

    overflow_tell(fan_out->cluster, fan_out->cluster->publisher, "delivered", notice);
    tell_members(fan_out->cluster, "delivered", notice);
}

static void reply_with(const struct fan_out *fan_out, const struct delivery_counts *counts)
{
    struct arena *arena = fan_out->request->arena;
    struct value *absent = value_list(arena);
    struct value *awaited = value_map(arena);
    struct value *reached = value_list(arena);

    for (size_t i = 0; i < counts->misses->count; i++) {
        const struct value *id = counts->misses->entries[i].key;
        const struct value *seconds = map_find(counts->awaited, id);
        bool all_missed = (size_t)counts->misses->entries[i].value->integer == counts->answers;

        if (!all_missed && seconds)
            list_append(reached, id);
        else if (all_missed && seconds && !counts->is_partial)
            map_put(awaited, id, seconds);
        else if (all_missed && !counts->is_partial)
            list_append(absent, id);
    }
    if (reached->count)
        withdraw_from_backlogs(fan_out, reached);
    ipc_reply(fan_out->request,
              publisher_publish_reply_pack(arena, &(struct publisher_publish_reply){absent, awaited}));
}

static void on_published(void *context, const struct value *answers)
{
    const struct fan_out *fan_out = context;
    struct arena *arena = fan_out->request->arena;
    struct delivery_counts counts = {.misses = value_map(arena), .awaited = value_map(arena)};

    for (size_t i = 0; i < answers->count; i++) {
        const struct value *result = map_get(answers->entries[i].value, "result");
        struct publisher_publish_reply delivery;
        struct error malformed;

        if (result && publisher_publish_reply_unpack(result, &delivery, &malformed))
            count_delivery(&counts, &delivery);
        else
            counts.is_partial |= i == 0 || links_find(fan_out->cluster,
                                                      value_cstring(answers->entries[i].key), LINK_KIND_DATA);
    }
    if (counts.answers)
        reply_with(fan_out, &counts);
    else
        ipc_refuse(fan_out->request, "%s", value_content(map_get(answers->entries[0].value, "error")).data);
}

void publisher_proxy_serve_publish(void *owner, struct ipc_request *request)
{
    struct publisher_publish order;

    if (!publisher_publish_receive(request, &order))
        return;
    order.lost_member = has_lost_a_member(owner);
    request->body = publisher_publish_pack(request->arena, &order);
    ask_every_publisher(owner, request, order.serial, on_published);
}

static void on_minions_known(void *context, const struct value *answers)
{
    const struct fan_out *fan_out = context;
    struct value *rows = value_list(fan_out->request->arena);

    for (size_t i = 0; i < answers->count; i++) {
        const struct value *more = map_get(answers->entries[i].value, "result");

        if (value_is(more, VALUE_LIST))
            list_extend(rows, more);
    }
    ipc_relay(fan_out->request, map_get(answers->entries[0].value, "result") ? rows : NULL,
              map_cstring(answers->entries[0].value, "error"));
}

void publisher_proxy_serve_minions(void *owner, struct ipc_request *request)
{
    ask_every_publisher(owner, request, 0, on_minions_known);
}

void publisher_proxy_serve_heard(void *owner, struct ipc_request *request)
{
    tell_members(owner, "heard", request->body);
    ipc_reply(request, NULL);
}

void publisher_proxy_serve_peer(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;

    if (request->call) {
        ipc_forward(request, link->cluster->publisher, request->op, request->body);
        return;
    }
    overflow_tell(link->cluster, link->cluster->publisher, request->op, request->body);
    ipc_reply(request, NULL);
}

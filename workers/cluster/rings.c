#include "workers/cluster/rings.h"

#include "common/value/print.h"
#include "transport/rpc/cluster.h"
#include "workers/cluster/change.h"

static bool is_active(const struct value *ring)
{
    return value_is_text(map_get(ring, "status"), "active");
}

static struct value *active_ring(struct transaction *transaction, const char *name, struct error *err)
{
    struct value *ring = transaction_get(transaction, RINGS_TABLE, name);

    return is_active(ring) || error_set(err, "there is no active ring %s", name) ? ring : NULL;
}

static bool plan_create(void *context, struct transaction *transaction, struct error *err)
{
    const struct change *change = context;
    const struct cluster_ring_create *order = change->arguments;
    const char *name = order->name;
    const struct value *voters = order->voters;
    const struct value *held = transaction_get(transaction, RINGS_TABLE, name);
    struct members members = members_read(transaction->arena, change->cluster->replica, transaction);
    struct value *ring = value_map(transaction->arena);

    if (is_active(held))
        return value_equal(map_get(held, "founding_voters"), voters) ||
               error_set(err, "the ring %s exists, with the voters %s", name,
                         value_str(transaction->arena, map_get(held, "founding_voters")));
    for (size_t i = 0; i < voters->count; i++) {
        const struct member *member = members_find(members, value_content(voters->items[i]).data);

        if (!member || member->stage == STAGE_LEAVING)
            return error_set(err, "%s is not a member of the cluster", value_content(voters->items[i]).data);
    }
    map_set(ring, "founding_voters", voters);
    map_set_text(ring, "status", "active");
    map_set_text(ring, "members", "self");
    map_set_int(ring, "replicas", 1);
    transaction_set(transaction, RINGS_TABLE, name, ring);
    return true;
}

static bool plan_destroy(void *context, struct transaction *transaction, struct error *err)
{
    const struct change *change = context;
    const struct cluster_ring_destroy *order = change->arguments;
    const char *name = order->name;
    struct value *ring = transaction_get(transaction, RINGS_TABLE, name);
    const struct value *routes = transaction_table(transaction, ROUTES_TABLE);

    if (!ring)
        return error_set(err, "there is no ring %s", name);
    for (size_t i = 0; i < routes->count; i++) {
        if (value_is_text(routes->entries[i].value, name))
            return error_set(err, "%s is routed to the ring %s; clear that route first",
                             value_cstring(routes->entries[i].key), name);
    }
    if (is_active(ring)) {
        map_set_text(ring, "status", "destroyed");
        transaction_set(transaction, RINGS_TABLE, name, ring);
    }
    return true;
}

static bool plan_set(void *context, struct transaction *transaction, struct error *err)
{
    const struct change *change = context;
    const struct cluster_ring_set *order = change->arguments;
    const char *name = order->name;
    struct value *ring = active_ring(transaction, name, err);

    if (!ring)
        return false;

    double replicas = value_number(order->replicas, 1);
    unsigned size = map_get(ring, "founding_voters")->count;

    if (replicas < 1 || replicas > size)
        return error_set(err, "replicas must be from 1 to %u, the size of the ring %s, not %g", size, name,
                         replicas);
    if (order->members)
        map_set_text(ring, "members", order->members);
    if (order->replicas)
        map_set_int(ring, "replicas", (int64_t)replicas);
    transaction_set(transaction, RINGS_TABLE, name, ring);
    return true;
}

static bool plan_route(void *context, struct transaction *transaction, struct error *err)
{
    const struct change *change = context;
    const struct cluster_route *route = change->arguments;

    if (route->ring && !active_ring(transaction, route->ring, err))
        return false;
    transaction_set(transaction, ROUTES_TABLE, route->data_type,
                    route->ring ? value_text(transaction->arena, route->ring) : value_null());
    return true;
}

void rings_serve_create(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_create};
    struct cluster_ring_create *order = arena_alloc(request->arena, sizeof *order);

    if (cluster_ring_create_receive(request, order))
        change_propose(owner, request, &kind, order);
}

void rings_serve_destroy(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_destroy};
    struct cluster_ring_destroy *order = arena_alloc(request->arena, sizeof *order);

    if (cluster_ring_destroy_receive(request, order))
        change_propose(owner, request, &kind, order);
}

void rings_serve_set(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_set};
    struct cluster_ring_set *order = arena_alloc(request->arena, sizeof *order);

    if (cluster_ring_set_receive(request, order))
        change_propose(owner, request, &kind, order);
}

void rings_serve_route(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_route};
    struct cluster_route *route = arena_alloc(request->arena, sizeof *route);

    if (cluster_route_receive(request, route))
        change_propose(owner, request, &kind, route);
}

#include "workers/cluster/gather.h"

#include "workers/cluster/overflow.h"
#include "workers/cluster/peers.h"

struct gather {
    struct cluster *cluster;
    struct arena *arena;
    gather_done *done; /* NULL once it has been called */
    void *context;
    struct value *answers;
    size_t awaited;
    struct timer deadline;
};

struct gather_slot {
    struct gather *gather;
    const char *name;
    const struct ipc *ipc;
};

static void end(void *owner)
{
    struct gather *gather = owner;
    gather_done *done = gather->done;

    timer_stop(&gather->deadline);
    gather->done = NULL;
    if (done)
        done(gather->context, gather->answers);
    if (!gather->awaited)
        arena_free(gather->arena);
}

struct gather *gather_new(struct cluster *cluster, gather_done *done, void *context)
{
    struct arena *arena = arena_new();
    struct gather *gather = arena_alloc(arena, sizeof *gather);

    *gather = (struct gather){cluster, arena, done, context, value_map(arena)};
    timer_init(&gather->deadline, cluster->loop, end, gather);
    return gather;
}

static void note(struct gather *gather, const char *name, const char *outcome, const struct value *value)
{
    struct value *answer = value_map(gather->arena);

    map_set(answer, outcome, value);
    map_set(gather->answers, name, answer);
}

static void on_answer(void *context, const struct value *result, const char *failure)
{
    const struct gather_slot *slot = context;
    struct gather *gather = slot->gather;

    if (result)
        note(gather, slot->name, "result", value_copy(gather->arena, result));
    else
        note(gather, slot->name, "error", value_text(gather->arena, failure));
    if (refusal_name(ipc_refusal(slot->ipc)))
        map_set_text(map_get(gather->answers, slot->name), "code", refusal_name(ipc_refusal(slot->ipc)));
    if (!--gather->awaited)
        end(gather);
}

void gather_call(struct gather *gather, const char *name, struct ipc *ipc, const char *op,
                 const struct value *body)
{
    struct gather_slot *slot = arena_alloc(gather->arena, sizeof *slot);

    *slot = (struct gather_slot){gather, arena_copy(gather->arena, bytes_of(name)), ipc};
    note(gather, name, "error",
         value_text(gather->arena, ipc ? "it did not answer in time" : "it cannot be reached"));
    gather->awaited += ipc != NULL;
    if (ipc)
        ipc_call(ipc, op, body, on_answer, slot);
}

void gather_call_members(struct gather *gather, const char *op, const struct value *body)
{
    const struct cluster *cluster = gather->cluster;

    for (size_t i = 0; i < cluster->members.count; i++) {
        const struct member *member = &cluster->members.all[i];

        if (peers_is_member(cluster, member))
            gather_call(gather, member->name, links_ipc(cluster, member->name, LINK_KIND_DATA), op, body);
    }
}

struct gather_bytes {
    size_t *total;
    size_t size;
};

static void uncharge(void *argument)
{
    const struct gather_bytes *charge = argument;

    *charge->total -= charge->size;
}

void gather_charge(struct gather *gather, size_t *total, size_t size)
{
    struct gather_bytes *charge = arena_alloc(gather->arena, sizeof *charge);

    *charge = (struct gather_bytes){total, size};
    *total += size;
    arena_defer(gather->arena, uncharge, charge);
}

void gather_wait(struct gather *gather, double timeout)
{
    if (gather->awaited)
        timer_after(&gather->deadline, timeout);
    else
        end(gather);
}

void tell_members(struct cluster *cluster, const char *op, const struct value *body)
{
    for (size_t i = 0; i < cluster->members.count; i++) {
        const struct member *member = &cluster->members.all[i];
        struct ipc *ipc =
            peers_is_member(cluster, member) ? links_ipc(cluster, member->name, LINK_KIND_DATA) : NULL;

        if (ipc)
            overflow_tell(cluster, ipc, op, body);
    }
}

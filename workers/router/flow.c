#include "workers/router/flow.h"

#include "transport/channel/flow.h"

static const double CHECK_AFTER = 0.5;

static void send_flag(const struct request_flow *flow, const char *name, bool flag)
{
    struct arena *arena = arena_new();
    struct value *note = value_map(arena);

    map_set(note, name, value_bool(flag));
    wire_send_note(flow->wire, note);
    arena_free(arena);
}

static void check(void *owner)
{
    struct request_flow *flow = owner;
    bool is_held = flow->is_waiting(flow->owner);

    if (is_held != flow->is_held)
        send_flag(flow, FLOW_HELD, is_held);
    flow->is_held = is_held;
}

void flow_init(struct request_flow *flow, struct ev_loop *loop, struct wire *wire,
               bool (*is_waiting)(void *owner), void *owner)
{
    *flow = (struct request_flow){wire, is_waiting, owner};
    timer_init(&flow->check, loop, check, flow);
}

void flow_check_soon(struct request_flow *flow)
{
    if (!timer_is_set(&flow->check))
        timer_after(&flow->check, CHECK_AFTER);
}

void flow_answer(struct request_flow *flow, bool has_room)
{
    if (!flow->asks_for_room)
        return;
    send_flag(flow, FLOW_ROOM, has_room);
    flow_reset(flow);
}

void flow_reset(struct request_flow *flow)
{
    flow->is_held = false;
    flow->asks_for_room = false;
    timer_stop(&flow->check);
}

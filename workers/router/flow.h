/* The router's end of transport/channel/flow.h: what one Brine minion is told of its request's wait. */
#pragma once

#include "transport/io/timer.h"
#include "transport/wire/wire.h"

struct request_flow {
    struct wire *wire;
    bool (*is_waiting)(void *owner);
    void *owner;
    struct timer check;
    bool is_held; /* as the minion was last told */
    bool asks_for_room;
};

void flow_init(struct request_flow *flow, struct ev_loop *loop, struct wire *wire,
               bool (*is_waiting)(void *owner), void *owner);
/* The request's wait may have begun or ended. Most are answered before it is worth saying so. */
void flow_check_soon(struct request_flow *flow);
/* Answers the minion, if it has asked for room. */
void flow_answer(struct request_flow *flow, bool has_room);
/* The request has been answered, or the connection has gone. */
void flow_reset(struct request_flow *flow);

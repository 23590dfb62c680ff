#include "modules/states/salt/wait_for_event.h"

#include "common/base/clock.h"
#include "common/pattern/glob.h"
#include "modules/common/saltutil/master.h"
#include "modules/states/common/report.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"

struct id_waiter {
    struct call *call;
    struct ev_loop *loop;
    struct value *awaited;
    struct value *seen;
    const char *failure;
};

static void on_event(void *owner, struct bytes tag, struct bytes packed)
{
    struct id_waiter *waiter = owner;
    const struct call *call = waiter->call;

    if (!glob_matches(call_bytes(call, "name"), tag))
        return;

    struct arena *arena = arena_new();
    struct error unread;
    const struct value *data = msgpack_unpack(arena, packed, &unread);
    const struct value *id = map_get(data, call_cstring(call, "event_id"));

    if (value_is_none(id))
        id = map_get(map_get(data, "data"), call_cstring(call, "event_id"));
    for (size_t i = waiter->awaited->count; id && i-- > 0;) {
        const struct value *one = waiter->awaited->items[i];

        if (id->type == VALUE_LIST ? list_contains(id, one) : value_equal(id, one)) {
            list_append(waiter->seen, one);
            list_remove(waiter->awaited, i);
        }
    }
    arena_free(arena);
    if (!waiter->awaited->count)
        ev_break(waiter->loop, EVBREAK_ALL);
}

static void on_closed(void *owner, const char *why UNUSED)
{
    struct id_waiter *waiter = owner;

    waiter->failure = "The event bus has gone, and events may have been missed.";
    ev_break(waiter->loop, EVBREAK_ALL);
}

static void on_timeout(void *owner)
{
    struct id_waiter *waiter = owner;

    waiter->failure = "Timeout value reached.";
    ev_break(waiter->loop, EVBREAK_ALL);
}

struct value *salt_wait_for_event(struct call *call)
{
    static const struct event_listener_events events = {on_event, on_closed};

    if (call_is_test(call))
        return state_pending(call, "Would wait for the event '%s'", call_cstring(call, "name"));

    const struct config *config =
        str_is(call_cstring(call, "node"), "master") ? saltutil_master_config(call) : call->host->config;
    struct id_waiter waiter = {call, loop_new(), value_copy(call->arena, call_value(call, "id_list")),
                               value_list(call->arena)};
    struct event_listener *listener =
        config ? event_listener_new(waiter.loop, config, &events, &waiter, call->err) : NULL;
    double start = clock_steady();
    struct timer deadline;

    timer_init(&deadline, waiter.loop, on_timeout, &waiter);
    timer_after(&deadline, call_number(call, "timeout"));
    if (listener && waiter.awaited->count)
        ev_run(waiter.loop, 0);
    timer_stop(&deadline);
    event_listener_free(listener);
    ev_loop_destroy(waiter.loop);
    if (!listener)
        return NULL;

    struct value *result = waiter.awaited->count ? state_failed(call, "%s", waiter.failure)
                                                 : state_good(call, "Every event came within %g seconds",
                                                              clock_steady() - start);

    return waiter.seen->count ? state_change(result, "minions_seen", waiter.seen) : result;
}

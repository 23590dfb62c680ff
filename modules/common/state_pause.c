#include "modules/common/state_pause.h"

#include "common/value/strlist.h"
#include "highstate/pause.h"
#include "store/running.h"

static struct value *orders_of(struct call *call)
{
    return pause_read(call->arena, call->host->config, call_cstring(call, "jid"), call->err);
}

static struct value *save(struct call *call, const struct value *orders)
{
    return pause_write(call->host->config, call_cstring(call, "jid"), orders, call->err) ? value_null()
                                                                                         : NULL;
}

/* `setting` may be NULL. */
static struct value *add_order(struct call *call, const char *key, const struct value *setting)
{
    const char *id = call_cstring(call, "state_id");
    struct value *orders = orders_of(call);

    if (!orders)
        return NULL;

    struct value *order = map_within(orders, id ? id : PAUSE_EVERY_STATE);

    if (setting)
        map_set(order, key, setting);
    else
        map_remove(order, key);
    return save(call, orders);
}

struct value *state_pause(struct call *call)
{
    return add_order(call, "duration", call_bool(call, "duration") ? call_value(call, "duration") : NULL);
}

struct value *state_soft_kill(struct call *call)
{
    return add_order(call, "kill", value_bool(true));
}

struct value *state_resume_run(struct call *call)
{
    const char *id = call_cstring(call, "state_id");
    struct value *orders = id ? orders_of(call) : value_map(call->arena);

    if (orders && id)
        map_remove(orders, id);
    return orders ? save(call, orders) : NULL;
}

struct value *state_get_pauses(struct call *call)
{
    const struct value *jobs = running_list_with_queued(call->arena, call->host->config, call->err);
    const struct value *wanted = strlist_from(call->arena, call_given(call, "jid"));
    struct value *pauses = value_map(call->arena);

    for (size_t i = 0; jobs && i < jobs->count; i++) {
        const char *jid = value_str(call->arena, map_get(jobs->items[i], "jid"));
        const struct value *orders = pause_read(call->arena, call->host->config, jid, call->err);

        if (!orders)
            return NULL;
        if (orders->count && (!wanted->count || strlist_has(wanted, jid)))
            map_set(pauses, jid, orders);
    }
    return jobs ? pauses : NULL;
}

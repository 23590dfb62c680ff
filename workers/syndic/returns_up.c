/* Events on their way up, and the results that are in no job cache of Brine's on this machine. */
#include <stdlib.h>

#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "store/spool.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "transport/ipc/ipc.h"
#include "workers/common/bus_losses.h"
#include "workers/syndic/syndic.h"

enum {
    MOST_UNDER_WAY = 4 * SYNDIC_FULL_BATCH,
};

static const double RELISTEN_SECONDS = 0.2;

/* Results for one master above. Whatever it does not acknowledge goes to the spool. */
struct upward_batch {
    struct arena *arena;
    struct returns_up *returns_up;
    const char *master; /* NULL for any */
    struct value *returns;
    struct link_request request; /* these two once it is closed */
    size_t size;
};

struct returns_up {
    struct syndic *syndic;
    struct ipc *link;
    struct event_listener *bus;
    struct timer relisten;
    struct upward_batch *open; /* it goes once all that has arrived has been read; or NULL */
    struct timer flush;
    size_t bytes_under_way;
    size_t spooled;
    double last_spooled;
    struct bus_losses losses;
};

static void spool(const struct upward_batch *batch, const char *why)
{
    struct returns_up *returns_up = batch->returns_up;
    struct error err;

    if (log_limit_allows(&returns_up->last_spooled))
        log_warning("Results wait in the spool: %s", why);
    returns_up->spooled += batch->returns->count;
    if (!spool_add(returns_up->syndic->config, &(struct spooled){batch->master, batch->request.load}, &err))
        log_error("Lost results that only the master below now has: %s", err.text);
    else if (returns_up->link)
        ipc_tell(returns_up->link, "spooled", NULL);
}

static void on_sent(void *context, const struct value *result, const char *failure)
{
    struct upward_batch *batch = context;

    if (!result)
        spool(batch, failure);
    batch->returns_up->bytes_under_way -= batch->size;
    arena_free(batch->arena);
}

static void flush(void *owner)
{
    struct returns_up *returns_up = owner;
    struct upward_batch *batch = returns_up->open;

    if (!batch)
        return;

    bool has_room = returns_up->bytes_under_way < MOST_UNDER_WAY;

    batch->request = syndic_request_for(batch->returns, batch->master);
    batch->request.no_wait = true;
    batch->size = arena_size(batch->arena);
    returns_up->open = NULL;
    returns_up->bytes_under_way += batch->size;
    if (has_room)
        link_request_send(returns_up->link, &batch->request, on_sent, batch);
    else
        on_sent(batch, NULL, "the master above is behind");
}

static struct upward_batch *batch_for(struct returns_up *returns_up, const char *master)
{
    const struct upward_batch *open = returns_up->open;

    if (open && (arena_size(open->arena) > SYNDIC_FULL_BATCH ||
                 strcmp(open->master ? open->master : "", master ? master : "") != 0))
        flush(returns_up);
    if (returns_up->open)
        return returns_up->open;

    struct arena *arena = arena_new();

    returns_up->open = arena_alloc(arena, sizeof *returns_up->open);
    *returns_up->open = (struct upward_batch){
        arena, returns_up, master ? arena_copy(arena, bytes_of(master)) : NULL, value_list(arena)};
    timer_after(&returns_up->flush, 0);
    return returns_up->open;
}

/* A Brine master has stored what was too large for the event. */
static const struct value *whole_result(const struct config *lower, struct arena *arena,
                                        const struct value *data)
{
    struct value *load = MAP_PICK(arena, data, "jid");
    struct error err;

    if (!value_is_text(map_get(data, "return"), EVENT_TRIMMED))
        return data;
    map_set_text(load, "cmd", "stored_returns");
    map_set(load, "minions", value_list(arena));
    list_append(map_get(load, "minions"), map_get(data, "id"));

    const struct value *whole = map_find(master_request(arena, lower, load, &err), map_get(data, "id"));

    return whole ? whole : data;
}

static void add_return(struct returns_up *returns_up, struct arena *scratch, struct value *data)
{
    struct syndic *syndic = returns_up->syndic;
    struct upward_batch *batch = batch_for(returns_up, syndic_origin_of(syndic, map_cstring(data, "jid")));

    map_update(data,
               MAP_PICK(scratch, whole_result(syndic->lower, scratch, data), "return", "retcode", "success"));
    list_append(batch->returns, syndic_copy_return(syndic, batch->arena, data));
    syndic->returns++;
}

static void add_event(const struct returns_up *returns_up, struct arena *scratch, struct bytes tag,
                      const struct value *data)
{
    struct value *event = value_map(scratch);
    struct value *events = value_list(scratch);

    map_set(event, "tag", value_string(scratch, tag));
    map_set(event, "data", data);
    list_append(events, event);
    outbox_add(returns_up->syndic->outbox, events);
}

static void pass_up(struct returns_up *returns_up, struct arena *scratch, struct bytes tag,
                    struct value *data)
{
    const struct syndic *syndic = returns_up->syndic;
    const char *jid = map_cstring(data, "jid");
    bool is_from_above = jid && syndic_origin_of(syndic, jid);
    const char *minion = map_cstring(data, "id");
    bool is_return = glob_matches(BYTES("salt/job/*/ret/*"), tag) && jid && minion && map_get(data, "return");

    if (is_return && cursors_will_take(syndic->cursors, jid, minion))
        return;
    if (!syndic_passes_all(syndic) && !is_from_above)
        return;
    if (is_return) {
        add_return(returns_up, scratch, data);
        return;
    }
    /* The master above has been told already whom its job is for. */
    if (!map_get(data, "retcode") && !(is_from_above && glob_matches(BYTES("salt/job/*/new"), tag)))
        add_event(returns_up, scratch, tag, data);
}

static void on_event(void *owner, struct bytes tag, struct bytes packed)
{
    struct arena *scratch = arena_new();
    struct error err;
    struct value *data = msgpack_unpack(scratch, packed, &err);

    if (value_is(data, VALUE_MAP))
        pass_up(owner, scratch, tag, data);
    arena_free(scratch);
}

static void on_bus_closed(void *owner, const char *why)
{
    struct returns_up *returns_up = owner;

    bus_losses_note(&returns_up->losses, why);
    event_listener_free(returns_up->bus);
    returns_up->bus = NULL;
    timer_after(&returns_up->relisten, RELISTEN_SECONDS);
}

void returns_up_listen(struct returns_up *returns_up)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};
    struct error err;

    if (returns_up->bus)
        return;
    returns_up->bus = event_listener_new(returns_up->syndic->worker->loop, returns_up->syndic->lower, &events,
                                         returns_up, &err);
    if (returns_up->bus)
        cursors_wake(returns_up->syndic->cursors);
    else
        timer_after(&returns_up->relisten, RELISTEN_SECONDS);
}

static void relisten(void *owner)
{
    returns_up_listen(owner);
}

struct returns_up *returns_up_new(struct syndic *syndic)
{
    struct ev_loop *loop = syndic->worker->loop;
    struct returns_up *returns_up = xmalloc(sizeof *returns_up);

    *returns_up = (struct returns_up){syndic, ipc_dial(loop, syndic->config, ENDPOINT_LINK, NULL, NULL)};
    timer_init(&returns_up->relisten, loop, relisten, returns_up);
    timer_init(&returns_up->flush, loop, flush, returns_up);
    worker_report_total(syndic->worker, "returns_spooled", &returns_up->spooled);
    bus_losses_report(&returns_up->losses, syndic->worker);
    returns_up_listen(returns_up);
    return returns_up;
}

void returns_up_free(struct returns_up *returns_up)
{
    struct ipc *link = returns_up->link;

    flush(returns_up);
    returns_up->link = NULL;
    ipc_free(link);
    timer_stop(&returns_up->flush);
    timer_stop(&returns_up->relisten);
    event_listener_free(returns_up->bus);
    free(returns_up);
}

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
struct batch {
    struct arena *arena;
    struct ascent *ascent;
    const char *master; /* NULL for any */
    struct value *returns;
    const struct value *request; /* these two once it is closed */
    size_t size;
};

struct ascent {
    struct syndic *syndic;
    struct ipc *link;
    struct event_listener *bus;
    struct timer relisten;
    struct batch *open; /* it goes once all that has arrived has been read; or NULL */
    struct timer flush;
    size_t bytes_under_way;
    size_t spooled;
    double last_spooled;
    struct bus_losses losses;
};

static void spool(const struct batch *batch, const char *why)
{
    struct ascent *ascent = batch->ascent;
    struct error err;

    if (log_is_news(&ascent->last_spooled))
        log_warning("Results wait in the spool: %s", why);
    ascent->spooled += batch->returns->count;
    if (!spool_add(ascent->syndic->config, &(struct spooled){batch->master, map_get(batch->request, "load")},
                   &err))
        log_error("Lost results that only the master below now has: %s", err.text);
    else if (ascent->link)
        ipc_tell(ascent->link, "spooled", NULL);
}

static void on_sent(void *context, const struct value *result, const char *failure)
{
    struct batch *batch = context;

    if (!result)
        spool(batch, failure);
    batch->ascent->bytes_under_way -= batch->size;
    arena_free(batch->arena);
}

static void flush(void *owner)
{
    struct ascent *ascent = owner;
    struct batch *batch = ascent->open;

    if (!batch)
        return;

    struct value *request = syndic_request_for(batch->returns, batch->master);
    bool has_room = ascent->bytes_under_way < MOST_UNDER_WAY;

    map_set(request, "impatient", value_bool(true));
    batch->request = request;
    batch->size = arena_size(batch->arena);
    ascent->open = NULL;
    ascent->bytes_under_way += batch->size;
    if (has_room)
        ipc_call(ascent->link, "request", request, on_sent, batch);
    else
        on_sent(batch, NULL, "the master above is behind");
}

static struct batch *batch_for(struct ascent *ascent, const char *master)
{
    const struct batch *open = ascent->open;

    if (open && (arena_size(open->arena) > SYNDIC_FULL_BATCH ||
                 strcmp(open->master ? open->master : "", master ? master : "") != 0))
        flush(ascent);
    if (ascent->open)
        return ascent->open;

    struct arena *arena = arena_new();

    ascent->open = arena_alloc(arena, sizeof *ascent->open);
    *ascent->open =
        (struct batch){arena, ascent, master ? arena_copy(arena, bytes_of(master)) : NULL, value_list(arena)};
    timer_after(&ascent->flush, 0);
    return ascent->open;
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

static void add_return(struct ascent *ascent, struct arena *scratch, struct value *data)
{
    struct syndic *syndic = ascent->syndic;
    struct batch *batch = batch_for(ascent, syndic_origin_of(syndic, map_cstring(data, "jid")));

    map_update(data,
               MAP_PICK(scratch, whole_result(syndic->lower, scratch, data), "return", "retcode", "success"));
    list_append(batch->returns, syndic_copy_return(syndic, batch->arena, data));
    syndic->returns++;
}

static void add_event(const struct ascent *ascent, struct arena *scratch, struct bytes tag,
                      const struct value *data)
{
    struct value *event = value_map(scratch);
    struct value *events = value_list(scratch);

    map_set(event, "tag", value_string(scratch, tag));
    map_set(event, "data", data);
    list_append(events, event);
    outbox_add(ascent->syndic->outbox, events);
}

static void pass_up(struct ascent *ascent, struct arena *scratch, struct bytes tag, struct value *data)
{
    const struct syndic *syndic = ascent->syndic;
    const char *jid = map_cstring(data, "jid");
    bool is_from_above = jid && syndic_origin_of(syndic, jid);
    const char *minion = map_cstring(data, "id");
    bool is_return = glob_matches(BYTES("salt/job/*/ret/*"), tag) && jid && minion && map_get(data, "return");

    if (is_return && cursors_will_take(syndic->cursors, jid, minion))
        return;
    if (!syndic_passes_all(syndic) && !is_from_above)
        return;
    if (is_return) {
        add_return(ascent, scratch, data);
        return;
    }
    /* The master above has been told already whom its job is for. */
    if (!map_get(data, "retcode") && !(is_from_above && glob_matches(BYTES("salt/job/*/new"), tag)))
        add_event(ascent, scratch, tag, data);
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
    struct ascent *ascent = owner;

    bus_losses_note(&ascent->losses, why);
    event_listener_free(ascent->bus);
    ascent->bus = NULL;
    timer_after(&ascent->relisten, RELISTEN_SECONDS);
}

void ascent_listen(struct ascent *ascent)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};
    struct error err;

    if (ascent->bus)
        return;
    ascent->bus =
        event_listener_new(ascent->syndic->worker->loop, ascent->syndic->lower, &events, ascent, &err);
    if (ascent->bus)
        cursors_wake(ascent->syndic->cursors);
    else
        timer_after(&ascent->relisten, RELISTEN_SECONDS);
}

static void relisten(void *owner)
{
    ascent_listen(owner);
}

struct ascent *ascent_new(struct syndic *syndic)
{
    struct ev_loop *loop = syndic->worker->loop;
    struct ascent *ascent = xmalloc(sizeof *ascent);

    *ascent = (struct ascent){syndic, ipc_dial(loop, syndic->config, ENDPOINT_LINK, NULL, NULL)};
    timer_init(&ascent->relisten, loop, relisten, ascent);
    timer_init(&ascent->flush, loop, flush, ascent);
    worker_report_total(syndic->worker, "returns_spooled", &ascent->spooled);
    bus_losses_report(&ascent->losses, syndic->worker);
    ascent_listen(ascent);
    return ascent;
}

void ascent_free(struct ascent *ascent)
{
    struct ipc *link = ascent->link;

    flush(ascent);
    ascent->link = NULL;
    ipc_free(link);
    timer_stop(&ascent->flush);
    timer_stop(&ascent->relisten);
    event_listener_free(ascent->bus);
    free(ascent);
}

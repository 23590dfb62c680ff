/* Results and events on their way up. */
#include <stdlib.h>

#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "store/spool.h"
#include "transport/client/publish.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "transport/ipc/ipc.h"
#include "workers/syndic/syndic.h"

enum {
    FULL_BATCH = 4 << 20,
};

static const double RELISTEN_SECONDS = 0.2;

/* Results for one master above. Whatever it does not acknowledge goes to the spool. */
struct batch {
    struct arena *arena;
    struct ascent *ascent;
    const char *master; /* NULL for any */
    struct value *load;
};

struct ascent {
    struct syndic *syndic;
    struct ipc *link;
    struct event_listener *bus;
    struct timer relisten;
    struct batch *open; /* it goes once all that has arrived has been read; or NULL */
    struct timer flush;
    size_t returns;
};

static void on_sent(void *context, const struct value *result, const char *failure)
{
    struct batch *batch = context;
    struct ascent *ascent = batch->ascent;
    struct error err;

    if (!result) {
        log_info("Spooling results: %s", failure);
        if (!spool_add(ascent->syndic->config, &(struct spooled){batch->master, batch->load}, &err))
            log_error("Lost results that only the master below now has: %s", err.text);
        else if (ascent->link)
            ipc_tell(ascent->link, "spooled", NULL);
    }
    arena_free(batch->arena);
}

static void flush(void *owner)
{
    struct ascent *ascent = owner;
    struct batch *batch = ascent->open;

    if (!batch)
        return;

    struct value *body = value_map(batch->arena);

    ascent->open = NULL;
    map_set(body, "load", batch->load);
    map_set(body, "impatient", value_bool(true));
    if (batch->master)
        map_set_text(body, "master", batch->master);
    ipc_call(ascent->link, "request", body, on_sent, batch);
}

static struct batch *batch_for(struct ascent *ascent, const char *master)
{
    const struct batch *open = ascent->open;

    if (open && (arena_size(open->arena) > FULL_BATCH ||
                 strcmp(open->master ? open->master : "", master ? master : "") != 0))
        flush(ascent);
    if (ascent->open)
        return ascent->open;

    struct arena *arena = arena_new();

    ascent->open = arena_alloc(arena, sizeof *ascent->open);
    *ascent->open =
        (struct batch){arena, ascent, master ? arena_copy(arena, bytes_of(master)) : NULL, value_map(arena)};
    map_set_text(ascent->open->load, "cmd", "_syndic_return");
    map_set(ascent->open->load, "load", value_list(arena));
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

static void add_return(struct ascent *ascent, struct arena *scratch, const struct value *data)
{
    const struct syndic *syndic = ascent->syndic;
    struct value *job = MAP_PICK(scratch, data, "jid", "fun", "master_id", "out");
    struct value *result = MAP_PICK(scratch, data, "fun_args", "user", "metadata");
    struct batch *batch = batch_for(ascent, syndic_origin_of(syndic, map_cstring(data, "jid")));

    map_update(result,
               MAP_PICK(scratch, whole_result(syndic->lower, scratch, data), "return", "retcode", "success"));
    map_set_text(job, "id", syndic->config->id);
    map_set(job, "return", value_map(scratch));
    map_put(map_get(job, "return"), map_get(data, "id"), result);
    list_append(map_get(batch->load, "load"), value_copy(batch->arena, job));
    ascent->returns++;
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

static void pass_up(struct ascent *ascent, struct arena *scratch, struct bytes tag, const struct value *data)
{
    const struct syndic *syndic = ascent->syndic;
    const char *jid = map_cstring(data, "jid");
    bool is_from_above = jid && syndic_origin_of(syndic, jid);
    bool passes_all = strcmp(syndic->lower->syndic_mode, "sync") == 0;

    if (!passes_all && !is_from_above)
        return;
    if (glob_matches(BYTES("salt/job/*/ret/*"), tag) && jid && map_cstring(data, "id") &&
        map_get(data, "return")) {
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
    const struct value *data = msgpack_unpack(scratch, packed, &err);

    if (value_is(data, VALUE_MAP))
        pass_up(owner, scratch, tag, data);
    arena_free(scratch);
}

static void on_bus_closed(void *owner, const char *why)
{
    struct ascent *ascent = owner;

    log_warning("Lost the event bus of the master below: %s", why);
    event_listener_free(ascent->bus);
    ascent->bus = NULL;
    timer_after(&ascent->relisten, RELISTEN_SECONDS);
}

void ascent_listen(struct ascent *ascent)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};
    struct error err;

    if (!ascent->bus)
        ascent->bus =
            event_listener_new(ascent->syndic->worker->loop, ascent->syndic->lower, &events, ascent, &err);
    if (!ascent->bus)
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
    worker_report_total(syndic->worker, "returns", &ascent->returns);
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

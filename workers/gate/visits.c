/* A command's stay: it publishes under its caller's rules, and hears of its own jobs and no others. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "crypto/digest.h"
#include "crypto/envelope.h"
#include "transport/client/job.h"
#include "transport/io/stream.h"
#include "transport/ipc/event.h"
#include "workers/gate/gate.h"

static const double RENEWAL_SECONDS = 1;

struct visit {
    LIST_ENTRY(visit) link;
    struct gate *gate;
    struct arena *arena;
    const char *ticket;
    const struct value *identity;
    double renewed;
    struct value *jids;    /* as a map's keys */
    struct value *minions; /* likewise: those that its jobs were for */
    size_t publishing;
    /* While a job's id is not yet known, its first events may come. The list has an arena of its own. */
    struct value *held;
};

struct visit *visits_find(struct gate *gate, struct bytes ticket)
{
    struct visit *visit;

    LIST_FOREACH(visit, &gate->visits, link) {
        if (secrets_equal(bytes_of(visit->ticket), ticket))
            return visit;
    }
    return NULL;
}

const struct value *visit_identity(const struct visit *visit)
{
    return visit->identity;
}

bool visit_is_due(const struct visit *visit)
{
    return map_get(visit->identity, "eauth") && clock_steady() > visit->renewed + RENEWAL_SECONDS;
}

void visit_renew(struct visit *visit, const struct value *identity)
{
    if (!value_equal(visit->identity, identity))
        visit->identity = value_copy(visit->arena, identity);
    visit->renewed = clock_steady();
}

/* It then connects again, and reads what it missed from the job cache. */
static void drop_follower(struct visitor *visitor)
{
    visitor->followed = NULL;
    if (ipc_stream(visitor->ipc))
        stream_abort(ipc_stream(visitor->ipc), "its events have stopped");
}

/* With NULL, those of all visits. */
static void drop_followers(struct gate *gate, const struct visit *visit)
{
    struct visitor *visitor;

    LIST_FOREACH(visitor, &gate->visitors, link) {
        if (visitor->followed && (!visit || visitor->followed == visit))
            drop_follower(visitor);
    }
}

static void stop_listening(struct gate *gate)
{
    event_listener_free(gate->bus);
    gate->bus = NULL;
}

void visit_end(struct visit *visit)
{
    struct gate *gate = visit->gate;

    drop_followers(gate, visit);
    LIST_REMOVE(visit, link);
    arena_free(visit->held->arena);
    arena_free(visit->arena);
    if (LIST_EMPTY(&gate->visits))
        stop_listening(gate);
}

/* Empty for an event that is no job's. */
static struct bytes jid_in(struct bytes tag)
{
    struct bytes before;
    struct bytes rest = BYTES("");

    if (bytes_starts_with(tag, BYTES(JOB_STEP_TAG)))
        return bytes_from(tag, strlen(JOB_STEP_TAG));
    if (bytes_starts_with(tag, BYTES("salt/job/")) || bytes_starts_with(tag, BYTES("syndic/")))
        bytes_cut(tag, BYTES("salt/job/"), &before, &rest);
    bytes_cut(rest, BYTES("/"), &before, &rest);
    return before;
}

static void drop_slow_follower(struct visitor *visitor)
{
    struct gate *gate = visitor->gate;

    if (log_is_news(&gate->last_slow_follower))
        log_warning("Disconnected a command of %s that fell more than event_queue_bytes behind. It reads the "
                    "rest from the job cache",
                    value_content(map_get(visitor->followed->identity, "name")).data);
    gate->slow_followers++;
    drop_follower(visitor);
}

static void pass_on(const struct visit *visit, const struct value *event)
{
    struct visitor *visitor;

    LIST_FOREACH(visitor, &visit->gate->visitors, link) {
        struct stream *stream = visitor->followed == visit ? ipc_stream(visitor->ipc) : NULL;

        if (stream && stream_queued(stream) > visit->gate->config->event_queue_bytes)
            drop_slow_follower(visitor);
        else if (stream)
            ipc_tell(visitor->ipc, "event", event);
    }
}

static void hold(struct visit *visit, struct bytes tag, struct bytes data)
{
    struct visitor *visitor;

    if (arena_size(visit->held->arena) < visit->gate->config->event_queue_bytes) {
        list_append(visit->held, event_join(visit->held->arena, tag, data));
        return;
    }
    LIST_FOREACH(visitor, &visit->gate->visitors, link) {
        if (visitor->followed == visit)
            drop_slow_follower(visitor);
    }
}

static void release_held(struct visit *visit)
{
    struct arena *arena = visit->held->arena;

    for (size_t i = 0; i < visit->held->count; i++) {
        struct bytes tag;
        struct bytes data;

        bytes_cut(visit->held->items[i]->text, BYTES("\n"), &tag, &data);
        if (map_get_bytes(visit->jids, jid_in(tag)))
            pass_on(visit, visit->held->items[i]);
    }
    arena_reset(arena);
    visit->held = value_list(arena);
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct gate *gate = owner;
    struct bytes jid = jid_in(tag);
    struct visit *visit;

    if (!jid.len)
        return;

    struct arena *arena = arena_new();

    LIST_FOREACH(visit, &gate->visits, link) {
        if (map_get_bytes(visit->jids, jid))
            pass_on(visit, event_join(arena, tag, data));
        else if (visit->publishing)
            hold(visit, tag, data);
    }
    arena_free(arena);
}

static void on_bus_closed(void *owner, const char *why)
{
    struct gate *gate = owner;

    bus_losses_note(&gate->bus_losses, why);
    stop_listening(gate);
    drop_followers(gate, NULL);
}

static bool listen_to_bus(struct gate *gate, struct error *err)
{
    static const struct event_listener_events events = {on_event, on_bus_closed};

    if (!gate->bus)
        gate->bus = event_listener_new(gate->worker->loop, gate->config, &events, gate, err);
    return gate->bus != NULL;
}

/* Replies with the credentials for the rest of the stay. */
void visits_serve_enter(struct petition *petition)
{
    struct visitor *visitor = gate_visitor_of(petition);
    struct value *credentials = value_map(petition->request->arena);

    if (!visitor || visitor->opened) {
        ipc_refuse(petition->request, "a connection can enter only once");
        return;
    }

    struct arena *arena = arena_new();
    struct visit *visit = arena_alloc(arena, sizeof *visit);

    *visit = (struct visit){.gate = petition->gate,
                            .arena = arena,
                            .ticket = nonce_new(arena),
                            .identity = value_copy(arena, petition->identity),
                            .renewed = clock_steady(),
                            .jids = value_map(arena),
                            .minions = value_map(arena),
                            .held = value_list(arena_new())};
    LIST_INSERT_HEAD(&petition->gate->visits, visit, link);
    visitor->opened = visit;
    map_set_text(credentials, "ticket", visit->ticket);
    map_set_text(credentials, "name", petition->caller.name);
    ipc_reply(petition->request, credentials);
}

void visits_serve_follow(struct petition *petition)
{
    struct visitor *visitor = gate_visitor_of(petition);
    struct error err;

    if (visitor)
        visitor->followed = petition->visit;
    if (!listen_to_bus(petition->gate, &err))
        drop_followers(petition->gate, petition->visit);
    ipc_reply(petition->request, NULL);
}

/* The visit may have ended while the handler worked. */
static struct visit *visit_still_of(const struct petition *petition)
{
    return visits_find(petition->gate, value_content(map_get(petition->credentials, "ticket")));
}

/* `visit` is NULL if it has ended. */
static void end_publishing(struct visit *visit)
{
    if (visit && --visit->publishing == 0)
        release_held(visit);
}

static void on_published(void *context, const struct value *published, const char *failure)
{
    struct petition *petition = context;
    struct visit *visit = visit_still_of(petition);
    const struct value *minions = map_get(published, "minions");

    if (visit && map_cstring(published, "jid")) {
        map_set(visit->jids, map_cstring(published, "jid"), value_null());
        for (size_t i = 0; i < minions->count; i++) {
            if (!map_find(visit->minions, minions->items[i]))
                map_put(visit->minions, value_copy(visit->arena, minions->items[i]), value_null());
        }
    }
    end_publishing(visit);
    ipc_relay(petition->request, published, failure);
}

/* The job is the caller's own, so one who has entered again after a restart gets its further events. */
static void on_returns_read(void *context, const struct value *returns, const char *failure)
{
    struct petition *petition = context;
    struct visit *visit = visit_still_of(petition);
    const char *jid = map_cstring(petition->request->body, "jid");

    if (visit && returns && jid)
        map_set(visit->jids, jid, value_null());
    end_publishing(visit);
    ipc_relay(petition->request, returns, failure);
}

/* The handler decides, as it does for every other way in. */
void visits_serve_request(struct petition *petition)
{
    struct ipc_request *request = petition->request;
    const struct value *cmd = map_get(request->body, "cmd");
    const char *jid = map_cstring(request->body, "jid");
    struct value *load = value_map(request->arena);

    map_update(load, request->body);
    map_remove(load, "credentials");
    map_set(load, "caller", caller_describe(request->arena, &petition->caller));
    if (value_is_text(cmd, "publish")) {
        petition->visit->publishing++;
        ipc_abandon_with(request, petition->gate->router,
                         ipc_call(petition->gate->router, "request", load, on_published, petition));
    } else if (value_is_text(cmd, "stored_returns") && jid && !map_get(petition->visit->jids, jid)) {
        petition->visit->publishing++;
        ipc_call(petition->gate->router, "request", load, on_returns_read, petition);
    } else {
        ipc_call(petition->gate->router, "request", load, ipc_relay, request);
    }
}

static void on_minions_listed(void *context, const struct value *rows, const char *failure)
{
    struct petition *petition = context;
    const struct visit *visit = visit_still_of(petition);
    struct value *own = value_list(petition->request->arena);

    for (size_t i = 0; visit && rows && i < rows->count; i++) {
        if (map_find(visit->minions, map_get(rows->items[i], "id")))
            list_append(own, MAP_PICK(own->arena, rows->items[i], "id"));
    }
    ipc_relay(petition->request, rows ? own : NULL, failure);
}

void visits_serve_minions(struct petition *petition)
{
    ipc_call(petition->gate->publisher, "minions", NULL, on_minions_listed, petition);
}

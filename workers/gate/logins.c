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

struct gate_login {
    LIST_ENTRY(gate_login) link;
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

struct gate_login *logins_find(struct gate *gate, struct bytes ticket)
{
    struct gate_login *gate_login;

    LIST_FOREACH(gate_login, &gate->logins, link) {
        if (secrets_equal(bytes_of(gate_login->ticket), ticket))
            return gate_login;
    }
    return NULL;
}

const struct value *gate_login_identity(const struct gate_login *gate_login)
{
    return gate_login->identity;
}

bool gate_login_is_due(const struct gate_login *gate_login)
{
    return map_get(gate_login->identity, "eauth") && clock_steady() > gate_login->renewed + RENEWAL_SECONDS;
}

void gate_login_renew(struct gate_login *gate_login, const struct value *identity)
{
    if (!value_equal(gate_login->identity, identity))
        gate_login->identity = value_copy(gate_login->arena, identity);
    gate_login->renewed = clock_steady();
}

/* It then connects again, and reads what it missed from the job cache. */
static void drop_follower(struct gate_client *gate_client)
{
    gate_client->followed = NULL;
    if (ipc_stream(gate_client->ipc))
        stream_abort(ipc_stream(gate_client->ipc), "its events have stopped");
}

/* With NULL, those of all logins. */
static void drop_followers(struct gate *gate, const struct gate_login *gate_login)
{
    struct gate_client *gate_client;

    LIST_FOREACH(gate_client, &gate->clients, link) {
        if (gate_client->followed && (!gate_login || gate_client->followed == gate_login))
            drop_follower(gate_client);
    }
}

static void stop_listening(struct gate *gate)
{
    event_listener_free(gate->bus);
    gate->bus = NULL;
}

void gate_login_end(struct gate_login *gate_login)
{
    struct gate *gate = gate_login->gate;

    drop_followers(gate, gate_login);
    LIST_REMOVE(gate_login, link);
    arena_free(gate_login->held->arena);
    arena_free(gate_login->arena);
    if (LIST_EMPTY(&gate->logins))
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

static void drop_slow_follower(struct gate_client *gate_client)
{
    struct gate *gate = gate_client->gate;

    if (log_limit_allows(&gate->last_slow_follower))
        log_warning("Disconnected a command of %s that fell more than event_queue_bytes behind. It reads the "
                    "rest from the job cache",
                    value_content(map_get(gate_client->followed->identity, "name")).data);
    gate->slow_followers++;
    drop_follower(gate_client);
}

static void pass_on(const struct gate_login *gate_login, const struct value *event)
{
    struct gate_client *gate_client;

    LIST_FOREACH(gate_client, &gate_login->gate->clients, link) {
        struct stream *stream = gate_client->followed == gate_login ? ipc_stream(gate_client->ipc) : NULL;

        if (stream && stream_queued(stream) > gate_login->gate->config->event_queue_bytes)
            drop_slow_follower(gate_client);
        else if (stream)
            ipc_tell(gate_client->ipc, "event", event);
    }
}

static void hold(struct gate_login *gate_login, struct bytes tag, struct bytes data)
{
    struct gate_client *gate_client;

    if (arena_size(gate_login->held->arena) < gate_login->gate->config->event_queue_bytes) {
        list_append(gate_login->held, event_join(gate_login->held->arena, tag, data));
        return;
    }
    LIST_FOREACH(gate_client, &gate_login->gate->clients, link) {
        if (gate_client->followed == gate_login)
            drop_slow_follower(gate_client);
    }
}

static void release_held(struct gate_login *gate_login)
{
    struct arena *arena = gate_login->held->arena;

    for (size_t i = 0; i < gate_login->held->count; i++) {
        struct bytes tag;
        struct bytes data;

        bytes_cut(gate_login->held->items[i]->text, BYTES("\n"), &tag, &data);
        if (map_get_bytes(gate_login->jids, jid_in(tag)))
            pass_on(gate_login, gate_login->held->items[i]);
    }
    arena_reset(arena);
    gate_login->held = value_list(arena);
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct gate *gate = owner;
    struct bytes jid = jid_in(tag);
    struct gate_login *gate_login;

    if (!jid.len)
        return;

    struct arena *arena = arena_new();

    LIST_FOREACH(gate_login, &gate->logins, link) {
        if (map_get_bytes(gate_login->jids, jid))
            pass_on(gate_login, event_join(arena, tag, data));
        else if (gate_login->publishing)
            hold(gate_login, tag, data);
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
void logins_serve_enter(struct gate_request *gate_request)
{
    struct gate_client *gate_client = gate_client_of(gate_request);
    struct value *credentials = value_map(gate_request->request->arena);

    if (!gate_client || gate_client->opened) {
        ipc_refuse(gate_request->request, "a connection can enter only once");
        return;
    }

    struct arena *arena = arena_new();
    struct gate_login *gate_login = arena_alloc(arena, sizeof *gate_login);

    *gate_login = (struct gate_login){.gate = gate_request->gate,
                                      .arena = arena,
                                      .ticket = nonce_new(arena),
                                      .identity = value_copy(arena, gate_request->identity),
                                      .renewed = clock_steady(),
                                      .jids = value_map(arena),
                                      .minions = value_map(arena),
                                      .held = value_list(arena_new())};
    LIST_INSERT_HEAD(&gate_request->gate->logins, gate_login, link);
    gate_client->opened = gate_login;
    map_set_text(credentials, "ticket", gate_login->ticket);
    map_set_text(credentials, "name", gate_request->caller.name);
    ipc_reply(gate_request->request, credentials);
}

void logins_serve_follow(struct gate_request *gate_request)
{
    struct gate_client *gate_client = gate_client_of(gate_request);
    struct error err;

    if (gate_client)
        gate_client->followed = gate_request->gate_login;
    if (!listen_to_bus(gate_request->gate, &err))
        drop_followers(gate_request->gate, gate_request->gate_login);
    ipc_reply(gate_request->request, NULL);
}

/* The login may have ended while the handler worked. */
static struct gate_login *gate_login_still_of(const struct gate_request *gate_request)
{
    return logins_find(gate_request->gate, value_content(map_get(gate_request->credentials, "ticket")));
}

/* `gate_login` is NULL if it has ended. */
static void end_publishing(struct gate_login *gate_login)
{
    if (gate_login && --gate_login->publishing == 0)
        release_held(gate_login);
}

static void on_published(void *context, const struct value *published, const char *failure)
{
    struct gate_request *gate_request = context;
    struct gate_login *gate_login = gate_login_still_of(gate_request);
    const struct value *minions = map_get(published, "minions");

    if (gate_login && map_cstring(published, "jid")) {
        map_set(gate_login->jids, map_cstring(published, "jid"), value_null());
        for (size_t i = 0; i < minions->count; i++) {
            if (!map_find(gate_login->minions, minions->items[i]))
                map_put(gate_login->minions, value_copy(gate_login->arena, minions->items[i]), value_null());
        }
    }
    end_publishing(gate_login);
    ipc_relay_from(gate_request->request, gate_request->gate->router, published, failure);
}

/* The job is the caller's own, so one who has entered again after a restart gets its further events. */
static void on_returns_read(void *context, const struct value *returns, const char *failure)
{
    struct gate_request *gate_request = context;
    struct gate_login *gate_login = gate_login_still_of(gate_request);
    const char *jid = map_cstring(gate_request->request->body, "jid");

    if (gate_login && returns && jid)
        map_set(gate_login->jids, jid, value_null());
    end_publishing(gate_login);
    ipc_relay_from(gate_request->request, gate_request->gate->router, returns, failure);
}

/* The handler decides, as it does for every other way in. */
void logins_serve_request(struct gate_request *gate_request)
{
    struct ipc_request *request = gate_request->request;
    const struct value *cmd = map_get(request->body, "cmd");
    const char *jid = map_cstring(request->body, "jid");
    struct value *load = value_map(request->arena);

    map_update(load, request->body);
    map_remove(load, "credentials");
    map_set(load, "caller", caller_describe(request->arena, &gate_request->caller));
    if (value_is_text(cmd, "publish")) {
        gate_request->gate_login->publishing++;
        ipc_abandon_with(request, gate_request->gate->router,
                         ipc_call(gate_request->gate->router, "request", load, on_published, gate_request));
    } else if (value_is_text(cmd, "stored_returns") && jid && !map_get(gate_request->gate_login->jids, jid)) {
        gate_request->gate_login->publishing++;
        ipc_call(gate_request->gate->router, "request", load, on_returns_read, gate_request);
    } else {
        ipc_forward(request, gate_request->gate->router, "request", load);
    }
}

static void on_minions_listed(void *context, const struct value *rows, const char *failure)
{
    struct gate_request *gate_request = context;
    const struct gate_login *gate_login = gate_login_still_of(gate_request);
    struct value *own = value_list(gate_request->request->arena);

    for (size_t i = 0; gate_login && rows && i < rows->count; i++) {
        if (map_find(gate_login->minions, map_get(rows->items[i], "id")))
            list_append(own, MAP_PICK(own->arena, rows->items[i], "id"));
    }
    ipc_relay_from(gate_request->request, gate_request->gate->publisher, rows ? own : NULL, failure);
}

void logins_serve_minions(struct gate_request *gate_request)
{
    ipc_call(gate_request->gate->publisher, "minions", NULL, on_minions_listed, gate_request);
}

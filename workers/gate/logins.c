/*
 * A command's login at the gate. The command publishes under its caller's rules, and gets only its own jobs'
 * events.
 */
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
    struct value *minions; /* likewise: the minions that its jobs were for */
    size_t publishing;
    /* While a job's id is not yet known, its first events may come. The list has an arena of its own. */
    struct value *held;
};

struct gate_login *logins_find(struct gate *gate, struct bytes ticket)
{
    struct gate_login *login;

    LIST_FOREACH(login, &gate->logins, link) {
        if (secrets_equal(bytes_of(login->ticket), ticket))
            return login;
    }
    return NULL;
}

const struct value *gate_login_identity(const struct gate_login *login)
{
    return login->identity;
}

bool gate_login_is_due(const struct gate_login *login)
{
    return map_get(login->identity, "eauth") && clock_steady() > login->renewed + RENEWAL_SECONDS;
}

void gate_login_renew(struct gate_login *login, const struct value *identity)
{
    if (!value_equal(login->identity, identity))
        login->identity = value_copy(login->arena, identity);
    login->renewed = clock_steady();
}

/* The command then connects again, and reads what it missed from the job cache. */
static void drop_follower(struct gate_client *client)
{
    client->followed = NULL;
    if (ipc_stream(client->ipc))
        stream_abort(ipc_stream(client->ipc), "its events have stopped");
}

/* With NULL, drops the followers of all logins. */
static void drop_followers(struct gate *gate, const struct gate_login *login)
{
    struct gate_client *client;

    LIST_FOREACH(client, &gate->clients, link) {
        if (client->followed && (!login || client->followed == login))
            drop_follower(client);
    }
}

static void stop_listening(struct gate *gate)
{
    event_listener_free(gate->bus);
    gate->bus = NULL;
}

void gate_login_end(struct gate_login *login)
{
    struct gate *gate = login->gate;

    drop_followers(gate, login);
    LIST_REMOVE(login, link);
    arena_free(login->held->arena);
    arena_free(login->arena);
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

static void drop_slow_follower(struct gate_client *client)
{
    struct gate *gate = client->gate;

    if (log_limit_allows(&gate->last_slow_follower))
        log_warning("Disconnected a command of %s that fell more than event_queue_bytes behind. It reads the "
                    "rest from the job cache",
                    value_content(map_get(client->followed->identity, "name")).data);
    gate->slow_followers++;
    drop_follower(client);
}

static void pass_on(const struct gate_login *login, const struct value *event)
{
    struct gate_client *client;

    LIST_FOREACH(client, &login->gate->clients, link) {
        struct stream *stream = client->followed == login ? ipc_stream(client->ipc) : NULL;

        if (stream && stream_queued(stream) > login->gate->config->event_queue_bytes)
            drop_slow_follower(client);
        else if (stream)
            ipc_tell(client->ipc, "event", event);
    }
}

static void hold(struct gate_login *login, struct bytes tag, struct bytes data)
{
    struct gate_client *client;

    if (arena_size(login->held->arena) < login->gate->config->event_queue_bytes) {
        list_append(login->held, event_join(login->held->arena, tag, data));
        return;
    }
    LIST_FOREACH(client, &login->gate->clients, link) {
        if (client->followed == login)
            drop_slow_follower(client);
    }
}

static void release_held(struct gate_login *login)
{
    struct arena *arena = login->held->arena;

    for (size_t i = 0; i < login->held->count; i++) {
        struct bytes tag;
        struct bytes data;

        bytes_cut(login->held->items[i]->text, BYTES("\n"), &tag, &data);
        if (map_get_bytes(login->jids, jid_in(tag)))
            pass_on(login, login->held->items[i]);
    }
    arena_reset(arena);
    login->held = value_list(arena);
}

static void on_event(void *owner, struct bytes tag, struct bytes data)
{
    struct gate *gate = owner;
    struct bytes jid = jid_in(tag);
    struct gate_login *login;

    if (!jid.len)
        return;

    struct arena *arena = arena_new();

    LIST_FOREACH(login, &gate->logins, link) {
        if (map_get_bytes(login->jids, jid))
            pass_on(login, event_join(arena, tag, data));
        else if (login->publishing)
            hold(login, tag, data);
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

/* Replies with the ticket for the rest of the login. */
void logins_serve_enter(struct gate_request *gate_request)
{
    struct gate_client *client = gate_client_of(gate_request);
    struct value *credentials = value_map(gate_request->ipc->arena);

    if (!client || client->opened) {
        ipc_refuse(gate_request->ipc, "a connection can enter only once");
        return;
    }

    struct arena *arena = arena_new();
    struct gate_login *login = arena_alloc(arena, sizeof *login);

    *login = (struct gate_login){.gate = gate_request->gate,
                                 .arena = arena,
                                 .ticket = nonce_new(arena),
                                 .identity = value_copy(arena, gate_request->identity),
                                 .renewed = clock_steady(),
                                 .jids = value_map(arena),
                                 .minions = value_map(arena),
                                 .held = value_list(arena_new())};
    LIST_INSERT_HEAD(&gate_request->gate->logins, login, link);
    client->opened = login;
    map_set_text(credentials, "ticket", login->ticket);
    map_set_text(credentials, "name", gate_request->caller.name);
    ipc_reply(gate_request->ipc, credentials);
}

void logins_serve_follow(struct gate_request *gate_request)
{
    struct gate_client *client = gate_client_of(gate_request);
    struct error err;

    if (client)
        client->followed = gate_request->login;
    if (!listen_to_bus(gate_request->gate, &err))
        drop_followers(gate_request->gate, gate_request->login);
    ipc_reply(gate_request->ipc, NULL);
}

/* The login may have ended while the handler worked. */
static struct gate_login *current_login(const struct gate_request *gate_request)
{
    return logins_find(gate_request->gate, value_content(map_get(gate_request->credentials, "ticket")));
}

/* `login` is NULL if it has ended. */
static void end_publishing(struct gate_login *login)
{
    if (login && --login->publishing == 0)
        release_held(login);
}

static void on_published(void *context, const struct value *published, const char *failure)
{
    struct gate_request *gate_request = context;
    struct gate_login *login = current_login(gate_request);
    const struct value *minions = map_get(published, "minions");

    if (login && map_cstring(published, "jid")) {
        map_set(login->jids, map_cstring(published, "jid"), value_null());
        for (size_t i = 0; i < minions->count; i++) {
            if (!map_find(login->minions, minions->items[i]))
                map_put(login->minions, value_copy(login->arena, minions->items[i]), value_null());
        }
    }
    end_publishing(login);
    ipc_relay_from(gate_request->ipc, gate_request->gate->router, published, failure);
}

/*
 * The job is the caller's own, so a command that has logged in again after a restart gets its further events.
 */
static void on_returns_read(void *context, const struct value *returns, const char *failure)
{
    struct gate_request *gate_request = context;
    struct gate_login *login = current_login(gate_request);
    const char *jid = map_cstring(gate_request->ipc->body, "jid");

    if (login && returns && jid)
        map_set(login->jids, jid, value_null());
    end_publishing(login);
    ipc_relay_from(gate_request->ipc, gate_request->gate->router, returns, failure);
}

/* The handler decides, as it does for every other way in. */
void logins_serve_request(struct gate_request *gate_request)
{
    struct ipc_request *request = gate_request->ipc;
    const struct value *cmd = map_get(request->body, "cmd");
    const char *jid = map_cstring(request->body, "jid");
    struct value *load = value_map(request->arena);

    map_update(load, request->body);
    map_remove(load, "credentials");
    map_set(load, "caller", caller_describe(request->arena, &gate_request->caller));
    if (value_is_text(cmd, "publish")) {
        gate_request->login->publishing++;
        ipc_abandon_with(request, gate_request->gate->router,
                         ipc_call(gate_request->gate->router, "request", load, on_published, gate_request));
    } else if (value_is_text(cmd, "stored_returns") && jid && !map_get(gate_request->login->jids, jid)) {
        gate_request->login->publishing++;
        ipc_call(gate_request->gate->router, "request", load, on_returns_read, gate_request);
    } else {
        ipc_forward(request, gate_request->gate->router, "request", load);
    }
}

static void on_minions_listed(void *context, const struct value *rows, const char *failure)
{
    struct gate_request *gate_request = context;
    const struct gate_login *login = current_login(gate_request);
    struct value *own = value_list(gate_request->ipc->arena);

    for (size_t i = 0; login && rows && i < rows->count; i++) {
        if (map_find(login->minions, map_get(rows->items[i], "id")))
            list_append(own, MAP_PICK(own->arena, rows->items[i], "id"));
    }
    ipc_relay_from(gate_request->ipc, gate_request->gate->publisher, rows ? own : NULL, failure);
}

void logins_serve_minions(struct gate_request *gate_request)
{
    ipc_call(gate_request->gate->publisher, "minions", NULL, on_minions_listed, gate_request);
}

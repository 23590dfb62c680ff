/* One connection to the publish port, and how it proves a minion's id. */
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "store/pki/secrets.h"
#include "workers/publisher/publisher.h"

/* From a hello to the name: a handler checks it, since this worker holds no key of the master's. */
struct identification {
    struct subscriber *subscriber; /* NULL once it has gone */
    int64_t since;
    char *id; /* once the handler has answered, while the subscriber has yet to show that it has the key */
};

static void end_identification(struct identification *identification)
{
    if (identification->subscriber)
        identification->subscriber->identification = NULL;
    free(identification->id);
    free(identification);
}

void subscriber_free(struct subscriber *subscriber)
{
    if (subscriber->identification && subscriber->identification->id)
        end_identification(subscriber->identification);
    else if (subscriber->identification)
        subscriber->identification->subscriber = NULL;
    presence_leave(&subscriber->publisher->presence, subscriber);
    wire_free(subscriber->wire);
    WIPE(subscriber->key);
    free(subscriber);
}

static void accept_subscriber(struct subscriber *subscriber, const char *id, int64_t since)
{
    struct publisher *publisher = subscriber->publisher;

    log_info("The minion %s has subscribed from %s", id, wire_peer_address(subscriber->wire));
    presence_name(&publisher->presence, subscriber, id);
    backlog_replay(&publisher->backlog, subscriber, since);
    if (subscriber->is_brine) {
        struct arena *arena = arena_new();
        struct value *note = value_map(arena);

        map_set_int(note, "welcome", publisher->latest_serial);
        wire_send_note(subscriber->wire, note);
        arena_free(arena);
    }
}

static void pass_on_grant(struct subscriber *subscriber, const struct value *identity)
{
    struct arena *arena = arena_new();

    subscriber->is_private = record_key_from_bytes(&subscriber->key, value_content(map_get(identity, "key")));
    subscriber->is_syndic = value_truthy(map_get(identity, "syndic"));
    subscriber->identification->id = xstrdup(map_cstring(identity, "id"));
    subscriber->identification->since = value_whole(map_get(identity, "since"), 0);
    wire_send_note(subscriber->wire, MAP_PICK(arena, identity, "grant"));
    arena_free(arena);
}

static void take_proof(struct subscriber *subscriber, struct bytes proof)
{
    struct identification *identification = subscriber->identification;
    struct buffer nothing = {0};

    if (identification && identification->id && record_open(&subscriber->key, BYTES(""), proof, &nothing)) {
        accept_subscriber(subscriber, identification->id, identification->since);
        end_identification(identification);
    } else {
        stream_abort(wire_stream(subscriber->wire), "it did not prove its id");
    }
    buffer_free(&nothing);
}

/*
 * After a restart of the master, Salt's minion introduces itself under the old key, and never again. It stays
 * unnamed; after a closed connection it might never subscribe again. Brine's tries again.
 */
static void on_identified(void *context, const struct value *identity, const char *failure)
{
    struct identification *identification = context;
    struct subscriber *subscriber = identification->subscriber;
    int64_t since = identification->since;

    if (subscriber && map_get(identity, "grant")) {
        pass_on_grant(subscriber, identity);
        return;
    }
    end_identification(identification);
    if (!subscriber)
        return;
    if (identity)
        accept_subscriber(subscriber, map_cstring(identity, "id"), since);
    else if (subscriber->is_brine)
        stream_abort(wire_stream(subscriber->wire), "it did not prove its id");
    else
        log_debug("A subscriber from %s stays unnamed: %s", wire_peer_address(subscriber->wire), failure);
}

static void introduce(struct subscriber *subscriber, struct bytes hello, int64_t since)
{
    struct bytes sealed;
    struct bytes id;

    /* A heartbeat has a map for its load. */
    if (subscriber->minion || subscriber->identification || !msgpack_field(hello, "load", &sealed) ||
        !msgpack_content(sealed, &sealed))
        return;

    struct arena *arena = arena_new();
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "identify_subscriber");
    map_set(load, "hello", value_bytes(arena, sealed));
    if (subscriber->is_brine && msgpack_field(hello, "id", &id) && msgpack_content(id, &id))
        map_set(load, "id", value_string(arena, id));
    subscriber->identification = xmalloc(sizeof *subscriber->identification);
    *subscriber->identification = (struct identification){subscriber, since};
    ipc_call(subscriber->publisher->router, "request", load, on_identified, subscriber->identification);
    arena_free(arena);
}

static void on_message(void *owner, struct bytes route UNUSED, struct bytes body)
{
    introduce(owner, body, 0);
}

static void on_note(void *owner, const struct value *note)
{
    struct subscriber *subscriber = owner;
    const struct value *since = map_get(note, "since");

    subscriber->is_brine = true;
    subscriber->said_goodbye |= value_truthy(map_get(note, "goodbye"));
    if (map_get(note, "proof"))
        take_proof(subscriber, value_content(map_get(note, "proof")));
    introduce(subscriber, value_content(map_get(note, "hello")),
              value_is(since, VALUE_INT) ? since->integer : 0);
}

static void on_closed(void *owner, const char *why)
{
    struct subscriber *subscriber = owner;
    const char *address = wire_peer_address(subscriber->wire);

    if (subscriber->minion)
        log_info("The minion %s at %s has gone: %s", subscriber->minion->id, address,
                 subscriber->said_goodbye ? "it has stopped" : why);
    else
        log_debug("A subscriber from %s has gone: %s", address, why);
    subscriber_free(subscriber);
}

static void on_accepted(void *owner, int fd)
{
    static const struct wire_events events = {.message = on_message, .note = on_note, .closed = on_closed};
    struct publisher *publisher = owner;
    struct worker *worker = publisher->worker;

    /* The minion would get no jobs here. A balancer sends its next try elsewhere. */
    if (worker->config->cluster_id && !secrets_exist(worker->config)) {
        close(fd);
        return;
    }

    struct subscriber *subscriber = xcalloc(1, sizeof *subscriber);

    subscriber->publisher = publisher;
    subscriber->wire = wire_accept(worker->loop, fd, WIRE_PUBLISHER, worker->config, &events, subscriber);
    presence_join(&publisher->presence, subscriber);
}

/* Drops the oldest subscriber that has never sent anything. */
static bool drop_unidentified(void *owner)
{
    struct publisher *publisher = owner;
    struct subscriber *subscriber;

    TAILQ_FOREACH(subscriber, &publisher->presence.unnamed, link) {
        if (stream_signs_of_life(wire_stream(subscriber->wire)) == 0) {
            publisher->unidentified_dropped++;
            subscriber_free(subscriber);
            return true;
        }
    }
    return false;
}

const struct listener_events subscriber_listener_events = {on_accepted, drop_unidentified};

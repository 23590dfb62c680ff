#include "transport/channel/subscription.h"

#include <bsd/string.h>
#include <errno.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "transport/channel/private_publication.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"

enum {
    USUAL_PUBLISH_PORT = 4505,
    MOST_HELD_BYTES = MSGPACK_MAX_MESSAGE,
};

struct subscription {
    struct ev_loop *loop;
    struct channel *channel;
    const struct subscription_events *events;
    void *owner;

    struct wire *wire;
    bool confirmed;
    bool confirmation_comes; /* a Salt master on tcp sends none */
    struct timer confirmation;

    bool is_private;
    char nonce[NONCE_SIZE + 1]; /* of its hello */
    bool has_key;
    struct record_key key;
    struct buffer wrapped; /* the key of the publication that comes next */

    /*
     * Publications that wait for a new AES key, in their order. The first `covered` came before the renewal.
     */
    struct arena *held_arena;
    struct value *held;
    size_t covered;

    struct secret serial_key; /* the AES key as of last_serial */
    int64_t last_serial;
    int64_t caught_up_to; /* with a Brine master: it has had all its jobs up to this serial; 0 if unknown */
};

static void confirm(void *owner)
{
    struct subscription *subscription = owner;

    if (subscription->confirmed)
        return;
    subscription->confirmed = true;
    timer_stop(&subscription->confirmation);
    subscription->events->confirmed(subscription->owner);
}

static void on_confirmation_due(void *owner)
{
    struct subscription *subscription = owner;

    if (subscription->confirmation_comes)
        stream_abort(wire_stream(subscription->wire), "it did not confirm the subscription");
    else
        confirm(subscription);
}

static void on_probe_answered(void *owner)
{
    struct subscription *subscription = owner;

    if (!channel_sealer(subscription->channel)->credentials.master_is_brine)
        confirm(subscription);
}

/*
 * The master names the connection only once it has seen that the key arrived, so a recorded hello is of no
 * use.
 */
static void take_grant(struct subscription *subscription, struct bytes grant)
{
    struct arena *arena = arena_new();
    struct value *note = value_map(arena);
    struct buffer proof = {0};
    struct error err;
    const struct value *key =
        envelope_open(arena, &channel_sealer(subscription->channel)->credentials.session, grant,
                      bytes_of(subscription->nonce), &err);

    subscription->has_key = record_key_from_bytes(&subscription->key, value_content(key));
    if (subscription->has_key) {
        record_seal(&subscription->key, BYTES(""), &proof, 0);
        map_set(note, "proof", value_bytes(arena, buffer_finish(&proof, arena)));
        wire_send_note(subscription->wire, note);
    } else {
        stream_abort(wire_stream(subscription->wire), "its answer is not to this subscription");
    }
    arena_free(arena);
}

static void on_note(void *owner, const struct value *note)
{
    struct subscription *subscription = owner;
    const struct value *serial = map_get(note, "welcome");

    if (map_get(note, "grant") && subscription->is_private && !subscription->has_key)
        take_grant(subscription, value_content(map_get(note, "grant")));
    subscription->wrapped.len = 0;
    buffer_add(&subscription->wrapped, value_content(map_get(note, "key")));
    if (!value_is(serial, VALUE_INT))
        return;
    if (!subscription->held)
        subscription->caught_up_to = serial->integer;
    confirm(subscription);
}

/* Serials go on rising when a master changes its key, but not when it starts again. */
static bool is_same_run(const struct credentials *credentials, const struct secret *known)
{
    bool same = secret_is(known, &credentials->aes);

    for (size_t i = 0; i < credentials->former_count; i++)
        same |= secret_is(known, &credentials->former[i]);
    return same;
}

static bool is_fresh(struct subscription *subscription, const struct value *job)
{
    const struct credentials *credentials = &channel_sealer(subscription->channel)->credentials;
    const struct value *serial = map_get(job, "serial");
    const struct value *published_at = map_get(job, JOB_PUBLISHED_AT);

    if (value_is(published_at, VALUE_INT) && published_at->integer > subscription->caught_up_to)
        subscription->caught_up_to = published_at->integer;
    if (!value_is(serial, VALUE_INT))
        return true; /* a cluster sends none */
    if (is_same_run(credentials, &subscription->serial_key) && serial->integer <= subscription->last_serial)
        return false;
    subscription->serial_key = credentials->aes;
    subscription->last_serial = serial->integer;
    subscription->caught_up_to = serial->integer;
    return true;
}

/* False if it needs a key that a new sign-in may bring. */
static bool deliver(struct subscription *subscription, struct bytes payload, bool last_chance)
{
    struct arena *arena = arena_new();
    struct error err;
    struct value *job = sealed_open_publication(arena, channel_sealer(subscription->channel), payload, &err);
    bool needs_key = !job && err.code == EBADMSG && !last_chance;

    if (!job && !needs_key)
        log_error("Ignored a publication from %s: %s", channel_address(subscription->channel), err.text);
    if (value_is(job, VALUE_MAP) && is_fresh(subscription, job)) {
        map_remove(job, "serial");
        map_remove(job, JOB_PUBLISHED_AT);
        subscription->events->job(subscription->owner, job);
    }
    arena_free(arena);
    return !needs_key;
}

static void hold(struct subscription *subscription, struct bytes payload)
{
    if (!subscription->held) {
        subscription->held_arena = arena_new();
        subscription->held = value_list(subscription->held_arena);
        subscription->covered = 1;
        channel_renew(subscription->channel);
    }
    if (arena_size(subscription->held_arena) > MOST_HELD_BYTES)
        stream_abort(wire_stream(subscription->wire), "too many publications wait for a new key");
    else
        list_append(subscription->held, value_bytes(subscription->held_arena, payload));
}

static void take(struct subscription *subscription, struct bytes payload, bool last_chance)
{
    if (subscription->held || !deliver(subscription, payload, last_chance))
        hold(subscription, payload);
}

/* A publication before the key was sent to any subscriber, before the master identified this minion. */
static void on_message(void *owner, struct bytes route UNUSED, struct bytes body)
{
    struct subscription *subscription = owner;
    struct buffer payload = {0};

    if (!subscription->is_private)
        take(subscription, body, false);
    else if (!subscription->has_key)
        return;
    else if (private_publication_open(&subscription->key, buffer_bytes(&subscription->wrapped), body,
                                      &payload))
        take(subscription, buffer_bytes(&payload), false);
    else
        stream_abort(wire_stream(subscription->wire), "a publication was changed or repeated on its way");
    buffer_free(&payload);
}

void subscription_resume(struct subscription *subscription)
{
    struct arena *arena = subscription->held_arena;
    const struct value *held = subscription->held;
    size_t covered = subscription->covered;

    subscription->held_arena = NULL;
    subscription->held = NULL;
    for (size_t i = 0; held && i < held->count; i++)
        take(subscription, held->items[i]->text, i < covered);
    arena_free(arena);
}

void subscription_close(struct subscription *subscription, bool for_good)
{
    if (for_good && subscription->wire &&
        channel_sealer(subscription->channel)->credentials.master_is_brine) {
        struct arena *arena = arena_new();
        struct value *note = value_map(arena);

        map_set(note, "goodbye", value_bool(true));
        wire_send_note(subscription->wire, note);
        stream_flush(wire_stream(subscription->wire));
        arena_free(arena);
    }
    wire_free(subscription->wire);
    arena_free(subscription->held_arena);
    timer_stop(&subscription->confirmation);
    subscription->wire = NULL;
    subscription->held_arena = NULL;
    subscription->held = NULL;
    subscription->confirmed = false;
    subscription->has_key = false;
    WIPE(subscription->key);
    buffer_free(&subscription->wrapped);
}

static void on_closed(void *owner, const char *why)
{
    struct subscription *subscription = owner;

    subscription_close(subscription, false);
    subscription->events->closed(subscription->owner, why);
}

static void introduce(struct subscription *subscription, const struct sealer *sealer)
{
    struct arena *arena = arena_new();

    subscription->is_private = sealer->credentials.private_jobs;
    strlcpy(subscription->nonce, nonce_new(arena), sizeof subscription->nonce);

    struct bytes hello = subscription->is_private ? sealed_private_hello(arena, sealer, subscription->nonce,
                                                                         subscription->caught_up_to)
                                                  : sealed_hello(arena, sealer);

    subscription->confirmation_comes = true;
    if (sealer->credentials.master_is_brine) {
        struct value *note = value_map(arena);

        map_set(note, "hello", value_bytes(arena, hello));
        map_set_int(note, "since", subscription->caught_up_to);
        wire_expect_brine(subscription->wire);
        wire_send_note(subscription->wire, note);
    } else {
        subscription->confirmation_comes = wire_subscribe(subscription->wire, hello);
    }
    arena_free(arena);
}

bool subscription_open(struct subscription *subscription, struct error *err)
{
    static const struct wire_events events = {on_message, on_note, on_probe_answered, on_closed};
    /* Long enough, on a network that works, for a refusal of the connection to come first. */
    static const double UNCONFIRMED_WAIT = 0.1;
    const struct sealer *sealer = channel_sealer(subscription->channel);
    const struct config *config = sealer->config;
    int port =
        config->publish_port != USUAL_PUBLISH_PORT ? config->publish_port : sealer->credentials.publish_port;

    subscription->wire = wire_dial(subscription->loop,
                                   &(struct wire_destination){channel_host(subscription->channel),
                                                              channel_address(subscription->channel), port},
                                   WIRE_SUBSCRIBER, config, &events, subscription, err);
    if (!subscription->wire)
        return false;
    introduce(subscription, sealer);
    timer_after(&subscription->confirmation, subscription->confirmation_comes
                                                 ? config->auth_timeout * (double)config->auth_tries
                                                 : UNCONFIRMED_WAIT);
    return true;
}

struct subscription *subscription_new(struct ev_loop *loop, struct channel *channel,
                                      const struct subscription_events *events, void *owner)
{
    struct subscription *subscription = xmalloc(sizeof *subscription);

    *subscription = (struct subscription){.loop = loop, .channel = channel, .events = events, .owner = owner};
    timer_init(&subscription->confirmation, loop, on_confirmation_due, subscription);
    return subscription;
}

void subscription_free(struct subscription *subscription)
{
    if (!subscription)
        return;
    subscription_close(subscription, true);
    WIPE(subscription->serial_key);
    free(subscription);
}

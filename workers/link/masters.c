/* Which masters to be connected to: all of them, or under failover one at a time. */
#include <stdlib.h>
#include <sysexits.h>

#include "common/value/print.h"
#include "modules/minion_host.h"
#include "transport/ipc/event.h"
#include "workers/link/link.h"

static const double USUAL_FAILBACK_INTERVAL = 60;

/* A change to one of these is a change of masters, or of whether they can be trusted. */
static const char *const deciding_options[] = {
    "master",        "master_port",   "master_type",    "publish_port",          "transport",
    "master_finger", "random_master", "source_address", "source_interface_name", "verify_master_pubkey_sign",
    "ssl",
};

static bool fails_over(const struct link *link)
{
    return strcmp(link->config->master_type, "failover") == 0;
}

static size_t count_in_state(const struct link *link, enum master_state state)
{
    size_t count = 0;

    for (size_t i = 0; i < link->master_count; i++)
        count += link->masters[i]->state == state;
    return count;
}

struct master *masters_find(const struct link *link, const char *name)
{
    for (size_t i = 0; name && i < link->master_count; i++) {
        if (strcmp(link->masters[i]->name, name) == 0)
            return link->masters[i];
    }
    return NULL;
}

struct master *masters_choose(const struct link *link, const char *name)
{
    struct master *named = masters_find(link, name);

    if (named && (master_takes_requests(named) || !fails_over(link)))
        return master_takes_requests(named) ? named : NULL;
    for (size_t i = 0; i < link->master_count; i++) {
        if (master_takes_requests(link->masters[i]))
            return link->masters[i];
    }
    return NULL;
}

static void fire_locally(struct link *link, const char *tag, const struct master *master)
{
    struct arena *arena = arena_new();
    struct value *data = value_map(arena);

    map_set_text(data, "master", master->name);
    event_send(link->events, tag, data);
    arena_free(arena);
}

static void on_failback(void *owner)
{
    struct link *link = owner;

    if (link->masters[0]->state == MASTER_IDLE && count_in_state(link, MASTER_CONNECTED))
        master_start(link->masters[0]);
}

static void choose_master(struct link *link, struct master *chosen)
{
    const struct config *config = link->config;
    double interval =
        config->master_failback_interval ? config->master_failback_interval : config->master_alive_interval;

    for (size_t i = 0; i < link->master_count; i++) {
        struct master *other = link->masters[i];

        if (other != chosen && other->state != MASTER_REJECTED)
            master_stop(other);
        if (other != chosen)
            start_event_forget(link->start_event, other->name);
    }
    timer_stop(&link->failback);
    if (config->master_failback && chosen != link->masters[0])
        timer_every(&link->failback, interval ? interval : USUAL_FAILBACK_INTERVAL);
}

static void on_connected(void *owner, struct master *master)
{
    struct link *link = owner;

    if (fails_over(link))
        choose_master(link, master);
    fire_locally(link, "__master_connected", master);
    start_event_announce(link->start_event);
    requests_send_waiting(link);
    spool_sender_wake(link->spool_sender);
}

static size_t position_of(const struct link *link, const struct master *master)
{
    size_t position = 0;

    while (link->masters[position] != master)
        position++;
    return position;
}

static void fail_over(struct link *link, struct master *failed)
{
    size_t position = position_of(link, failed);

    if (failed->state == MASTER_WAITING)
        master_stop(failed);
    /* With another still at work, this was only a try at failing back. */
    if (count_in_state(link, MASTER_IDLE) + count_in_state(link, MASTER_REJECTED) < link->master_count)
        return;
    for (size_t step = 1; step <= link->master_count; step++) {
        struct master *next = link->masters[(position + step) % link->master_count];

        if (next->state != MASTER_IDLE)
            continue;
        /* The wait comes once in each round of the list. */
        if (position + step < link->master_count)
            master_start(next);
        else
            master_start_later(next);
        return;
    }
}

static void on_failed(void *owner, struct master *master, enum signin_status status)
{
    struct link *link = owner;
    /*
     * A lost connection gets one more try, and a key that is pending is waited for, as an operator expects.
     */
    bool stays = (master->was_connected || status == SIGNIN_PENDING) && master->state == MASTER_WAITING &&
                 !count_in_state(link, MASTER_CONNECTED);

    if (master->was_connected)
        fire_locally(link, "__master_disconnected", master);
    if (count_in_state(link, MASTER_REJECTED) == link->master_count)
        worker_stop_daemon(link->worker, EX_NOPERM, "the master has rejected this minion's key");
    else if (fails_over(link) && !stays)
        fail_over(link, master);
}

static void on_job(void *owner, struct master *master, const struct value *job)
{
    struct link *link = owner;

    link->jobs_received++;
    handover_job(link, master->name, job);
}

static void free_masters(struct link *link)
{
    size_t count = link->master_count;

    timer_stop(&link->failback);
    link->master_count = 0; /* their requests fail, and must find no master to try next */
    for (size_t i = 0; i < count; i++)
        master_free(link->masters[i]);
    free(link->masters);
    link->masters = NULL;
}

static void shuffle(struct link *link)
{
    for (size_t left = link->master_count; left > 1; left--) {
        size_t chosen = arc4random_uniform((uint32_t)left);
        struct master *last = link->masters[left - 1];

        link->masters[left - 1] = link->masters[chosen];
        link->masters[chosen] = last;
    }
}

static bool make_masters(struct link *link, struct error *err)
{
    static const struct master_events events = {on_connected, on_failed, on_job};
    const struct value *names = link->config->master;

    link->masters = xcalloc(names->count, sizeof *link->masters);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_str(link->settings_arena, names->items[i]);

        if (masters_find(link, name))
            continue;
        link->masters[link->master_count] =
            master_new(link->worker->loop, link->config, link->key, name, &events, link, err);
        if (!link->masters[link->master_count])
            return false;
        link->master_count++;
    }
    if (link->config->random_master)
        shuffle(link);
    for (size_t i = 0; i < link->master_count && (i == 0 || !fails_over(link)); i++)
        master_start(link->masters[i]);
    return link->master_count || error_set(err, "the option master names no master");
}

bool masters_configure(struct link *link, struct error *err)
{
    struct arena *scratch = arena_new();
    struct value *settings = value_list(scratch);

    for (size_t i = 0; i < COUNT_OF(deciding_options); i++)
        list_append(settings, map_get(link->config->values, deciding_options[i]));

    bool is_same = value_equal(settings, link->settings);

    if (!is_same) {
        arena_reset(link->settings_arena);
        link->settings = value_copy(link->settings_arena, settings);
    }
    arena_free(scratch);
    if (is_same)
        return true;
    free_masters(link);
    return minion_is_masterless(link->config) || make_masters(link, err);
}

void masters_init(struct link *link)
{
    link->settings_arena = arena_new();
    timer_init(&link->failback, link->worker->loop, on_failback, link);
}

void masters_release(struct link *link)
{
    free_masters(link);
    arena_free(link->settings_arena);
}

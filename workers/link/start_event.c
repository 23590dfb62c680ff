/*
 * The start event. Reactors answer it with a highstate, so each master gets it once for each start of the
 * minion, however often the connection or this worker is replaced. A file remembers who has had it.
 */
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/companion.h"
#include "common/format/msgpack.h"
#include "crypto/tls.h"
#include "modules/minion_host.h"
#include "store/jid.h"
#include "workers/link/link.h"
#include "workers/workers.h"

static const double RETRY_SECONDS = 1;
/* Recorded beside the masters, none of which can have this name. */
static const char STATES_APPLIED[] = "startup states";

struct start_event {
    struct link *link;
    struct arena *arena;
    struct value *told; /* {master: True once it has had the event, None while it is on its way} */
    struct timer retry;
};

struct announcement {
    struct start_event *start_event;
    struct arena *arena;
    const char *master;
};

static const char *record_path(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->sock_dir, "minion_announced");
}

bool minion_prepare(const struct config *config, struct error *err)
{
    const char *path = record_path(config->arena, config);

    return tls_check(config, err) &&
           (unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path));
}

static void save(const struct start_event *start_event)
{
    struct arena *arena = arena_new();
    struct error err;

    if (!file_replace_unsynced(record_path(arena, start_event->link->config),
                               msgpack_pack(arena, start_event->told), 0600, &err))
        log_error("The start event may be repeated: %s", err.text);
    arena_free(arena);
}

/* Any word but sls and top means a highstate, as in Salt. */
static struct value *startup_job(struct arena *arena, const struct config *config)
{
    struct value *job = value_map(arena);
    struct value *arguments = value_list(arena);

    map_set_text(job, "fun", "state.highstate");
    if (strcmp(config->startup_states, "sls") == 0) {
        map_set_text(job, "fun", "state.sls");
        list_append(arguments, config->sls_list);
    } else if (strcmp(config->startup_states, "top") == 0) {
        map_set_text(job, "fun", "state.top");
        list_append_text(arguments, config->top_file ? config->top_file : "");
    }
    map_set(job, "arg", arguments);
    map_set_text(job, "jid", jid_new(arena, 0));
    map_set_text(job, "tgt", config->id);
    map_set_text(job, "tgt_type", "list");
    return job;
}

/* Once for each start of the minion. The result goes to `master`, which is NULL without one. */
static void apply_startup_states(struct start_event *start_event, const char *master)
{
    struct link *link = start_event->link;

    if (!link->config->startup_states || map_get(start_event->told, STATES_APPLIED))
        return;

    struct arena *arena = arena_new();

    map_set(start_event->told, STATES_APPLIED, value_bool(true));
    save(start_event);
    handover_job(link, master, startup_job(arena, link->config));
    arena_free(arena);
}

static void on_announced(void *context, const struct value *result, const char *failure)
{
    struct announcement *announcement = context;
    struct start_event *start_event = announcement->start_event;

    if (result) {
        map_set(start_event->told, announcement->master, value_bool(true));
        save(start_event);
        apply_startup_states(start_event, announcement->master);
    } else {
        log_debug("The start event has not reached the master %s yet: %s", announcement->master, failure);
        map_remove(start_event->told, announcement->master);
        timer_after(&start_event->retry, RETRY_SECONDS);
    }
    arena_free(announcement->arena);
}

static struct value *start_event(struct arena *arena, const struct config *config, const char *tag,
                                 const struct value *grains)
{
    struct value *load = value_map(arena);
    time_t now = time(NULL);
    struct tm parts;
    char when[64];

    strftime(when, sizeof when, "%a %b %e %H:%M:%S %Y", localtime_r(&now, &parts));
    map_set_text(load, "cmd", "_minion_event");
    map_set(load, "pretag", value_null());
    map_set(load, "data",
            value_printf(arena, "%s %s started at %s", config->companion ? "Syndic" : "Minion", config->id,
                         when));
    map_set_text(load, "tag", tag);
    if (config->start_event_grains->count)
        map_set(load, "grains", value_copy(arena, grains));
    return load;
}

/* The jobs worker has sent its grains and has its pillar, so it can run whatever the event provokes. */
static void on_jobs_ready(void *context, const struct value *grains, const char *failure)
{
    struct announcement *announcement = context;
    const struct link *link = announcement->start_event->link;
    const struct config *config = link->config;
    struct master *master = masters_find(link, announcement->master);

    if (!grains || !master || master->state != MASTER_CONNECTED) {
        on_announced(announcement, NULL, grains ? "the connection has gone" : failure);
        return;
    }

    const char *tag = arena_printf(announcement->arena, "salt/%s/%s/start", daemon_name(config), config->id);

    channel_request(master->channel, start_event(announcement->arena, config, tag, grains),
                    config->request_channel_timeout, on_announced, announcement);
    if (config->enable_legacy_startup_events)
        channel_tell(master->channel,
                     start_event(announcement->arena, config,
                                 config->companion ? "syndic_start" : "minion_start", grains));
}

void start_event_announce(struct start_event *start_event)
{
    struct link *link = start_event->link;

    for (size_t i = 0; i < link->master_count; i++) {
        const struct master *master = link->masters[i];

        if (master->state != MASTER_CONNECTED || map_get(start_event->told, master->name))
            continue;

        struct arena *arena = arena_new();
        struct announcement *announcement = arena_alloc(arena, sizeof *announcement);

        *announcement = (struct announcement){start_event, arena, arena_copy(arena, bytes_of(master->name))};
        map_set(start_event->told, master->name, value_null());
        ipc_call(link->jobs, "greet", value_text(arena, master->name), on_jobs_ready, announcement);
    }
}

void start_event_forget(struct start_event *start_event, const char *master)
{
    if (map_remove(start_event->told, master))
        save(start_event);
}

static void on_retry(void *owner)
{
    start_event_announce(owner);
}

struct start_event *start_event_new(struct link *link)
{
    struct arena *arena = arena_new();
    struct start_event *start_event = arena_alloc(arena, sizeof *start_event);
    struct bytes packed;
    struct error none_yet;
    const struct value *saved = file_read(arena, record_path(arena, link->config), &packed, &none_yet)
                                    ? msgpack_unpack(arena, packed, &none_yet)
                                    : NULL;

    *start_event = (struct start_event){link, arena, value_map(arena)};
    for (size_t i = 0; value_is(saved, VALUE_MAP) && i < saved->count; i++) {
        if (value_truthy(saved->entries[i].value))
            map_put(start_event->told, saved->entries[i].key, saved->entries[i].value);
    }
    timer_init(&start_event->retry, link->worker->loop, on_retry, start_event);
    if (minion_is_masterless(link->config))
        apply_startup_states(start_event, NULL);
    return start_event;
}

void start_event_free(struct start_event *start_event)
{
    timer_stop(&start_event->retry);
    arena_free(start_event->arena);
}

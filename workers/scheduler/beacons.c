#include "workers/scheduler/beacons.h"

#include <bsd/sys/queue.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/base/log.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "modules/python/module_dirs.h"
#include "store/running.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"
#include "workers/common/outbox.h"
#include "workers/scheduler/custom_beacon.h"

static const double SHORTEST_INTERVAL = 1;
static const double LONGEST_POLL = 60;

struct beacon {
    LIST_ENTRY(beacon) link;
    struct arena *arena;
    struct beacons *beacons;
    const char *name;
    const struct value *entry;
    struct beacon_setup setup;
    const struct value *code; /* code_of, when it started */

    struct custom_beacon *custom;
    void *state;
    struct arena *memory_arena;
    const struct value *memory;
    struct timer round;
    ev_io readable;
    struct task *task;
    bool failing;
};

LIST_HEAD(beacon_list, beacon);

struct beacons {
    struct worker *worker;
    struct outbox *outbox;
    struct beacon_list list;
};

static bool a_state_runs(struct arena *arena, const struct config *config)
{
    struct error err;
    const struct value *jobs = running_list(arena, config, &err);

    if (!jobs)
        log_error("Beacons cannot tell whether a state runs: %s", err.text);
    for (size_t i = 0; jobs && i < jobs->count; i++) {
        if (bytes_starts_with(value_content(map_get(jobs->items[i], "fun")), BYTES("state.")))
            return true;
    }
    return false;
}

static void address_events(const struct beacon *beacon, struct value *events)
{
    const char *id = beacon->beacons->worker->config->id;

    for (size_t i = 0; i < events->count; i++) {
        struct value *event = events->items[i];

        map_set(
            event, "tag",
            value_printf(events->arena, "salt/beacon/%s/%s/%s", id, beacon->name, map_cstring(event, "tag")));
        if (!map_get(map_get(event, "data"), "id"))
            map_set_text(map_get(event, "data"), "id", id);
    }
}

/* Gives {events}. During a state run a beacon still polls, so that those changes are passed over. */
static struct value *report_of(const struct beacon *beacon, struct value *events)
{
    struct arena *arena = events->arena;
    struct value *report = value_map(arena);

    if (events->count && beacon->setup.yields_to_states &&
        a_state_runs(arena, beacon->beacons->worker->config))
        events = value_list(arena);
    address_events(beacon, events);
    map_set(report, "events", events);
    return report;
}

/* Gives {events, memory, awaits_descriptor}. */
static struct value *poll(void *context, struct arena *arena, struct error *err)
{
    const struct beacon *beacon = context;
    const struct beacon_setup *setup = &beacon->setup;
    struct beacon_poll poll = {
        .arena = arena,
        .config = beacon->beacons->worker->config,
        .settings = setup->settings,
        .memory = value_copy(arena, beacon->memory),
        .events = value_list(arena),
        .state = beacon->state,
        .err = err,
    };

    if (!setup->type->poll(&poll))
        return NULL;

    struct value *report = report_of(beacon, poll.events);

    map_set(report, "memory", poll.memory);
    map_set(report, "awaits_descriptor", value_bool(poll.awaits_descriptor));
    return report;
}

static void stop(struct beacon *beacon)
{
    timer_stop(&beacon->round);
    ev_io_stop(beacon->round.loop, &beacon->readable);
    task_cancel(beacon->task);
    beacon->task = NULL;
}

static void on_polled(void *context, const struct value *report, const char *failure)
{
    struct beacon *beacon = context;

    beacon->task = NULL;
    if (!report && !beacon->failing)
        log_error("The beacon %s fails: %s", beacon->name, failure);
    beacon->failing = !report;
    if (!report)
        return;
    if (map_get(report, "memory")) {
        arena_reset(beacon->memory_arena);
        beacon->memory = value_copy(beacon->memory_arena, map_get(report, "memory"));
    }
    outbox_add(beacon->beacons->outbox, map_get(report, "events"));
    if (value_truthy(map_get(report, "awaits_descriptor")) && ev_is_active(&beacon->readable))
        timer_stop(&beacon->round);
    if (beacon->setup.runs_once)
        stop(beacon);
}

static void on_python_polled(void *context, const struct value *events, const char *failure)
{
    struct arena *arena = arena_new();

    on_polled(context, events ? report_of(context, value_copy(arena, events)) : NULL, failure);
    arena_free(arena);
}

static void on_due(void *owner)
{
    struct beacon *beacon = owner;

    timer_after(&beacon->round, fmax(beacon->setup.interval, SHORTEST_INTERVAL));
    if (beacon->custom) {
        custom_beacon_poll(beacon->custom, LONGEST_POLL);
        return;
    }
    if (beacon->setup.type->may_block) {
        if (!beacon->task)
            beacon->task = task_start(beacon->round.loop, LONGEST_POLL, poll, on_polled, beacon);
        return;
    }

    struct arena *arena = arena_new();
    struct error err;

    on_polled(beacon, poll(beacon, arena, &err), err.text);
    arena_free(arena);
}

static void on_readable(struct ev_loop *loop UNUSED, ev_io *readable, int events UNUSED)
{
    on_due(readable->data);
}

static void start_in_python(struct beacon *beacon)
{
    struct value *question = value_map(beacon->arena);

    map_set_text(question, "module", beacon->setup.module);
    map_set_text(question, "name", beacon->name);
    map_set(question, "entry", beacon->entry);
    beacon->custom = custom_beacon_new(beacon->beacons->worker, question, on_python_polled, beacon);
}

/* With an interval, a readable descriptor waits for it, unless a change's time decides whether it counts. */
static bool start(struct beacon *beacon, struct error *err)
{
    const struct beacon_setup *setup = &beacon->setup;
    int fd = -1;

    if (!setup->type) {
        start_in_python(beacon);
    } else if (setup->type->open) {
        beacon->state = setup->type->open(beacon->arena, setup->settings, &fd, err);
        if (!beacon->state)
            return false;
    }
    ev_io_init(&beacon->readable, on_readable, fd, EV_READ);
    beacon->readable.data = beacon;
    if (fd != -1 && (setup->interval == 0 || setup->yields_to_states))
        ev_io_start(beacon->round.loop, &beacon->readable);
    on_due(beacon);
    return true;
}

/* A fingerprint that changes when a Python file that could be this beacon's comes, goes or is edited. */
static struct value *code_of(const struct beacon *beacon, struct arena *arena)
{
    struct value *files = module_dirs_files(arena, beacon->beacons->worker->config, CUSTOM_BEACONS, ".py");
    struct stat file;

    if (beacon->setup.module && (beacon->setup.type || map_get(files, beacon->setup.module)))
        files = MAP_PICK(arena, files, beacon->setup.module);
    for (size_t i = 0; i < files->count; i++) {
        if (stat(files->entries[i].value->text.data, &file) == 0)
            files->entries[i].value =
                value_printf(arena, "%ld.%ld", file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    }
    return files;
}

static struct beacon *beacon_new(struct beacons *beacons, const char *name, const struct value *entry)
{
    struct arena *arena = arena_new();
    struct beacon *beacon = arena_alloc(arena, sizeof *beacon);
    struct error err;

    *beacon = (struct beacon){.arena = arena,
                              .beacons = beacons,
                              .name = arena_copy(arena, bytes_of(name)),
                              .entry = value_copy(arena, entry),
                              .memory_arena = arena_new(),
                              .memory = value_map(arena)};
    timer_init(&beacon->round, beacons->worker->loop, on_due, beacon);
    if (!beacon_setup_parse(arena, beacons->worker->config, beacon->name, beacon->entry, &beacon->setup,
                            &err) ||
        (beacon->setup.enabled && !start(beacon, &err)))
        log_error("The beacon %s is left out: %s", name, err.text);
    beacon->code = code_of(beacon, arena);
    return beacon;
}

static void free_list(struct beacon_list *list)
{
    struct beacon *beacon;
    struct beacon *next;

    LIST_FOREACH_SAFE(beacon, list, link, next) {
        stop(beacon);
        custom_beacon_free(beacon->custom);
        arena_free(beacon->memory_arena);
        arena_free(beacon->arena);
    }
}

static struct beacon *take_unchanged(struct arena *scratch, struct beacon_list *former, const char *name,
                                     const struct value *entry)
{
    struct beacon *beacon;

    LIST_FOREACH(beacon, former, link) {
        if (strcmp(beacon->name, name) == 0 && value_equal(beacon->entry, entry) &&
            value_equal(beacon->code, code_of(beacon, scratch))) {
            LIST_REMOVE(beacon, link);
            break;
        }
    }
    return beacon;
}

void beacons_set(struct beacons *beacons, const struct value *entries)
{
    struct arena *scratch = arena_new();
    struct beacon_list former = LIST_HEAD_INITIALIZER(former);
    bool enabled = beacon_unless_off(entries, "enabled");

    LIST_SWAP(&former, &beacons->list, beacon, link);
    for (size_t i = 0; enabled && i < entries->count; i++) {
        const char *name = value_str(scratch, entries->entries[i].key);

        if (strcmp(name, "enabled") == 0)
            continue;

        struct beacon *beacon = take_unchanged(scratch, &former, name, entries->entries[i].value);

        if (!beacon)
            beacon = beacon_new(beacons, name, entries->entries[i].value);
        LIST_INSERT_HEAD(&beacons->list, beacon, link);
    }
    free_list(&former);
    arena_free(scratch);
}

bool beacons_check(struct arena *arena, const struct config *config, const char *name,
                   const struct value *entry, struct error *err)
{
    struct beacon_setup setup;

    if (strcmp(name, "enabled") == 0)
        return value_is(entry, VALUE_BOOL) || error_set(err, "enabled is a setting of all the beacons");
    return beacon_setup_parse(arena, config, name, entry, &setup, err);
}

struct beacons *beacons_new(struct worker *worker)
{
    struct beacons *beacons = xmalloc(sizeof *beacons);

    *beacons = (struct beacons){worker, outbox_new(worker)};
    return beacons;
}

void beacons_free(struct beacons *beacons)
{
    free_list(&beacons->list);
    outbox_free(beacons->outbox);
    free(beacons);
}

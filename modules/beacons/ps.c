/* The beacon ps: fires while a named program is running, or while it is stopped. */
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "system/proc/processes.h"

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    const struct value *processes = map_get(settings, "processes");

    if (!value_is(processes, VALUE_MAP))
        return error_set(err, "it needs processes, as a map");
    for (size_t i = 0; i < processes->count; i++) {
        const struct entry *process = &processes->entries[i];

        if (!value_is_text(process->value, "running") && !value_is_text(process->value, "stopped"))
            return error_set(err, "%s must be running or stopped", value_str(arena, process->key));
    }
    return true;
}

static bool poll_processes(struct beacon_poll *poll)
{
    const struct value *processes = map_get(poll->settings, "processes");
    struct value *names = value_map(poll->arena);
    struct running_processes all;

    if (!processes_read(poll->arena, &all, poll->err))
        return false;
    for (size_t i = 0; i < all.count; i++)
        map_set(names, all.items[i].name, value_null());
    for (size_t i = 0; i < processes->count; i++) {
        const char *name = value_str(poll->arena, processes->entries[i].key);
        bool runs = map_get(names, name);

        if (runs == value_is_text(processes->entries[i].value, "running"))
            map_set_text(beacon_event(poll, ""), name, runs ? "Running" : "Stopped");
    }
    return true;
}

const struct beacon_type beacon_ps = {"ps", BEACON_KEYS("processes"), check, poll_processes,
                                      .may_block = true};

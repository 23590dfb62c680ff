/* Fires while a named program is running, or while it is stopped. */
#include <glob.h>

#include "common/base/file.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"

enum {
    LONGEST_COMM = 15,
};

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

/* The kernel cuts a name short, and the command line may have the rest. Empty if the process has gone. */
static struct bytes process_name(struct arena *arena, const char *folder)
{
    struct bytes name;
    struct bytes command;
    struct error gone;

    if (!file_read(arena, path_join(arena, folder, "comm"), &name, &gone))
        return BYTES("");
    name = bytes_trim_right(name);
    if (name.len < LONGEST_COMM || !file_read(arena, path_join(arena, folder, "cmdline"), &command, &gone))
        return name;
    command = bytes_of(basename(command.data));
    return bytes_starts_with(command, name) ? command : name;
}

static bool look_at_processes(struct look *look)
{
    const struct value *processes = map_get(look->settings, "processes");
    struct value *names = value_map(look->arena);
    glob_t folders = {0};
    bool listed = glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders) == 0;

    for (size_t i = 0; i < folders.gl_pathc; i++)
        map_put(names, value_string(look->arena, process_name(look->arena, folders.gl_pathv[i])),
                value_null());
    globfree(&folders);
    if (!listed)
        return error_set(look->err, "cannot list the processes in /proc");
    for (size_t i = 0; i < processes->count; i++) {
        const char *name = value_str(look->arena, processes->entries[i].key);
        bool runs = map_get(names, name);

        if (runs == value_is_text(processes->entries[i].value, "running"))
            map_set_text(beacon_event(look, ""), name, runs ? "Running" : "Stopped");
    }
    return true;
}

const struct beacon_kind beacon_ps = {"ps", BEACON_KEYS("processes"), check, look_at_processes,
                                      .may_block = true};

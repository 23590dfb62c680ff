/* The execution module beacons: the minion's beacons, which its scheduler worker runs. */
#include "common/value/merge.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "modules/common/scheduler.h"
#include "modules/python/module_dirs.h"

static struct value *listing(struct call *call, struct value *entries)
{
    return call_bool(call, "return_yaml") ? scheduler_yaml(call, "beacons", entries) : entries;
}

static struct value *beacons_list(struct call *call)
{
    const struct value *described = scheduler_describe(call);
    struct value *entries = value_map(call->arena);

    if (!described)
        return NULL;
    if (call_bool(call, "include_pillar"))
        map_update(entries, map_get(described, "pillar"));
    if (call_bool(call, "include_opts"))
        map_update(entries, map_get(described, "own"));
    return listing(call, entries);
}

static struct value *beacons_list_available(struct call *call)
{
    struct value *names = value_list(call->arena);

    for (const struct beacon_type *const *type = beacon_types; *type; type++)
        list_append_text(names, (*type)->name);
    list_add_missing(names, map_keys(call->arena, module_dirs_files(call->arena, call->host->config,
                                                                    CUSTOM_BEACONS, ".py")));
    list_sort(names);
    return listing(call, names);
}

static struct value *failed(struct call *call, const char *verb, const char *name)
{
    return scheduler_result(call, false, "Failed to %s beacon %s: %s", verb, name, call->err->text);
}

/* `done` is "Added" or the like, and `planned` is "added". */
static struct value *succeeded(struct call *call, const char *done, const char *planned)
{
    const char *name = call_cstring(call, "name");

    return call_bool(call, "test") ? scheduler_result(call, true, "The beacon %s would be %s", name, planned)
                                   : scheduler_result(call, true, "%s the beacon %s", done, name);
}

static struct value *beacons_add(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *entries = map_get(scheduler_describe(call), "all");

    if (map_get(entries, name))
        return scheduler_result(call, true, "There is already a beacon %s", name);
    if (!entries || !scheduler_put(call, name, call_value(call, "beacon_data")))
        return failed(call, "add", name);
    return succeeded(call, "Added", "added");
}

static struct value *beacons_modify(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *old = scheduler_own_entry(call, name);
    const struct value *entry = call_value(call, "beacon_data");
    struct value *changes = value_map(call->arena);

    if (!old || !scheduler_put(call, name, entry))
        return failed(call, "modify", name);
    if (value_equal(old, entry))
        return scheduler_result(call, true, "The beacon %s needs no change", name);

    struct value *reply = succeeded(call, "Modified", "modified");

    map_set(changes, "old", old);
    map_set(changes, "new", entry);
    map_set(reply, "changes", changes);
    return reply;
}

static struct value *beacons_delete(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *entries = map_get(scheduler_describe(call), "all");

    if (!entries || (map_get(entries, name) && !scheduler_own_entry(call, name)) ||
        !scheduler_put(call, name, value_null()))
        return failed(call, "delete", name);
    return succeeded(call, "Deleted", "deleted");
}

static struct value *switch_beacon(struct call *call, bool on)
{
    const char *name = call_cstring(call, "name");
    struct value *entry = scheduler_own_entry(call, name);
    struct value *setting = value_map(call->arena);

    map_set(setting, "enabled", value_bool(on));
    if (value_is(entry, VALUE_LIST)) {
        for (size_t i = entry->count; i-- > 0;) {
            if (map_get(entry->items[i], "enabled") && map_remove(entry->items[i], "enabled") &&
                !entry->items[i]->count)
                list_remove(entry, i);
        }
        list_append(entry, setting);
    }
    if (!entry || !scheduler_put(call, name, entry))
        return failed(call, on ? "enable" : "disable", name);
    if (call_bool(call, "test"))
        return scheduler_result(call, true, "The beacon %s would be %s", name, on ? "enabled" : "disabled");
    return scheduler_result(call, true, "%s the beacon %s", on ? "Enabled" : "Disabled", name);
}

static struct value *beacons_enable_beacon(struct call *call)
{
    return switch_beacon(call, true);
}

static struct value *beacons_disable_beacon(struct call *call)
{
    return switch_beacon(call, false);
}

static struct value *switch_all(struct call *call, bool on)
{
    if (!scheduler_put(call, "enabled", value_bool(on)))
        return NULL;
    if (call_bool(call, "test"))
        return scheduler_result(call, true, "The beacons would be %s", on ? "enabled" : "disabled");
    return scheduler_result(call, true, "%s the beacons", on ? "Enabled" : "Disabled");
}

static struct value *beacons_enable(struct call *call)
{
    return switch_all(call, true);
}

static struct value *beacons_disable(struct call *call)
{
    return switch_all(call, false);
}

static struct value *beacons_save(struct call *call)
{
    const struct value *path = scheduler_ask(call, "save", NULL);

    return path ? scheduler_result(call, true, "Saved the beacons in %s", value_cstring(path)) : NULL;
}

static struct value *beacons_reset(struct call *call)
{
    const struct value *own = map_get(scheduler_describe(call), "own");

    if (!own)
        return NULL;
    for (size_t i = 0; i < own->count; i++) {
        if (!scheduler_put(call, value_str(call->arena, own->entries[i].key), value_null()))
            return NULL;
    }
    return scheduler_result(call, true,
                            call_bool(call, "test") ? "Would reset the beacons" : "Reset the beacons");
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define DATA REQUIRED("beacon_data", PARAM_LIST)
#define AS_YAML OPTIONAL("return_yaml", PARAM_BOOL, "True")
#define TIMEOUT LACKING("timeout", "60")
/* clang-format off */
#define CHANGE_PARAMS                           \
    KEYWORDS_ONLY,                              \
    OPTIONAL("test", PARAM_BOOL, "False"),      \
    OPTIONAL("persist", PARAM_BOOL, "False"),   \
    TIMEOUT
/* clang-format on */

static const struct function functions[] = {
    {"list", beacons_list,
     PARAMS(AS_YAML, OPTIONAL("include_pillar", PARAM_BOOL, "True"),
            OPTIONAL("include_opts", PARAM_BOOL, "True"), TIMEOUT),
     "List the configured beacons."},
    {"list_available", beacons_list_available, PARAMS(AS_YAML, TIMEOUT), "List the kinds of beacon."},
    {"add", beacons_add, PARAMS(NAME, DATA, CHANGE_PARAMS),
     "Add a beacon, until the minion stops unless it is saved.", .calls = CALLS_BEACON},
    {"modify", beacons_modify, PARAMS(NAME, DATA, CHANGE_PARAMS), "Replace a beacon's settings.",
     .calls = CALLS_BEACON},
    {"delete", beacons_delete, PARAMS(NAME, CHANGE_PARAMS), "Delete a beacon."},
    {"enable_beacon", beacons_enable_beacon, PARAMS(NAME, CHANGE_PARAMS), "Let a beacon run again."},
    {"disable_beacon", beacons_disable_beacon, PARAMS(NAME, CHANGE_PARAMS), "Keep a beacon from running."},
    {"enable", beacons_enable, PARAMS(CHANGE_PARAMS), "Let the beacons run again."},
    {"disable", beacons_disable, PARAMS(CHANGE_PARAMS), "Keep all beacons from running."},
    {"save", beacons_save, PARAMS(TIMEOUT), "Write all beacons but the pillar's to minion.d/beacons.conf."},
    {"reset", beacons_reset, PARAMS(CHANGE_PARAMS),
     "Delete every beacon that does not come from the pillar."},
    {0},
};

const struct module exec_beacons = {"beacons", functions};

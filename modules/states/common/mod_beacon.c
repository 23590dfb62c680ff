#include "modules/states/common/mod_beacon.h"

#include "common/format/yaml.h"
#include "modules/modules.h"

enum {
    DEFAULT_INTERVAL = 60,
};

#define FILE_DEFAULTS "mask: [create, delete, modify]"
#define SERVICE_DEFAULTS "{onchangeonly: true, emitatstartup: false, delay: 0, uncleanshutdown: null}"

static const struct beacon_row {
    const char *state;
    const char *beacon;
    const char *table;    /* the beacon's setting that lists what it watches */
    const char *defaults; /* of an entry there, as YAML; beacon_data may set any. NULL for a list of names */
} rows[] = {
    {"file.directory", "inotify", "files", "{" FILE_DEFAULTS ", auto_add: true, recurse: true, exclude: []}"},
    {"file.managed", "inotify", "files", FILE_DEFAULTS},
    {"pkg.installed", "pkg", "pkgs"},
    {"pkg.removed", "pkg", "pkgs"},
    {"service.dead", "service", "services", SERVICE_DEFAULTS},
    {"service.running", "service", "services", SERVICE_DEFAULTS},
};

static struct value *beacon_settings(struct call *call, const struct beacon_row *row)
{
    struct arena *arena = call->arena;
    const char *name = call_cstring(call, "name");
    const struct value *given = call_value(call, "beacon_data");
    const struct value *pkgs = map_get(call_value(call, "kwargs"), "pkgs");
    struct value *settings = value_map(arena);

    if (row->defaults) {
        struct value *entry = yaml_load(arena, bytes_of(row->defaults), row->state, call->err);

        map_update(entry, map_subset(arena, given, map_keys(arena, entry)));
        map_set(map_within(settings, row->table), name, entry);
    } else {
        map_set(settings, row->table, pkgs ? pkgs : STRLIST(arena, name));
    }
    map_set_int(settings, "interval", DEFAULT_INTERVAL);
    if (str_is(row->beacon, "inotify"))
        map_set(settings, "coalesce", value_bool(false));
    map_update(settings, map_subset(arena, given, map_keys(arena, settings)));
    map_set_text(settings, "beacon_module", row->beacon);
    map_set(settings, "name", value_printf(arena, "beacon_%s_%s", row->beacon, name));
    return settings;
}

struct value *mod_beacon(struct call *call)
{
    const char *state = arena_printf(call->arena, "%s.%s", str_before(call->arena, call->name, "."),
                                     call_cstring(call, "sfun"));

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (str_is(rows[i].state, state))
            return registry_call(&state_registry, call->host, call->arena, "beacon.present", NULL,
                                 beacon_settings(call, &rows[i]), call->err);
    }
    return state_failed(call, "%s takes no beacon", state);
}

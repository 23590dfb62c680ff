#include "modules/beacons/beacon.h"

#include <math.h>
#include <stdlib.h>

#include "common/registry/module.h"
#include "common/value/print.h"
#include "modules/modules.h"
#include "modules/python/module_dirs.h"

#define PROVIDER(name) extern const struct beacon_type beacon_##name;
#include "modules/beacons.inc"
#undef PROVIDER

const struct beacon_type *const beacon_types[] = {
#define PROVIDER(name) &beacon_##name,
#include "modules/beacons.inc" /* NOLINT(readability-duplicate-include) */
#undef PROVIDER
    NULL,
};

const struct beacon_type *beacon_type_named(const char *name)
{
    const struct beacon_type *const *type = beacon_types;

    while (*type && strcmp((*type)->name, name) != 0)
        type++;
    return *type;
}

/* A beacon's list of maps as one map. NULL for anything else. */
static struct value *flatten(struct arena *arena, const struct value *entry)
{
    struct value *settings = value_map(arena);

    if (!value_is(entry, VALUE_LIST))
        return NULL;
    for (size_t i = 0; i < entry->count; i++) {
        if (entry->items[i]->type != VALUE_MAP)
            return NULL;
        map_update(settings, entry->items[i]);
    }
    return settings;
}

static bool check_keys(struct arena *arena, const struct value *settings, const char *const *keys,
                       struct error *err)
{
    const struct value *stray = keys ? map_other_key(settings, keys) : NULL;

    return !stray || error_set(err, "it has no setting %s", value_repr(arena, stray));
}

/* A Python file may have a virtual name, which only Python can tell. */
static bool choose_type(struct arena *arena, const struct config *config, struct beacon_setup *setup,
                        struct error *err)
{
    const struct value *files = module_dirs_files(arena, config, CUSTOM_BEACONS, ".py");

    setup->type = map_get(files, setup->module) ? NULL : beacon_type_named(setup->module);
    return setup->type || files->count || config->use_installed_salt ||
           error_set(err, "Brine has no beacon %s", setup->module);
}

bool beacon_setup_parse(struct arena *arena, const struct config *config, const char *name,
                        const struct value *entry, struct beacon_setup *setup, struct error *err)
{
    struct value *settings = flatten(arena, entry);

    if (!settings)
        return error_set(err, "its configuration must be a list of maps");

    const struct value *module = map_remove(settings, "beacon_module");
    const struct value *interval = map_remove(settings, "interval");
    const struct value *enabled = map_remove(settings, "enabled");

    *setup = (struct beacon_setup){NULL, settings, value_truthy(interval) ? beacon_number(interval) : 0,
                                   !enabled || value_truthy(enabled)};
    setup->runs_once = value_truthy(map_remove(settings, "run_once"));
    setup->yields_to_states = value_truthy(map_remove(settings, "disable_during_state_run"));
    setup->module = module ? value_str(arena, module) : name;
    if (!choose_type(arena, config, setup, err))
        return false;
    if (!isfinite(setup->interval) || setup->interval < 0)
        return error_set(err, "interval must be a number of seconds, not %s", value_repr(arena, interval));
    return !setup->type ||
           (check_keys(arena, settings, setup->type->keys, err) && setup->type->check(arena, settings, err));
}

struct value *beacon_event(struct beacon_poll *poll, const char *tag)
{
    struct value *event = value_map(poll->arena);
    struct value *data = value_map(poll->arena);

    map_set_text(event, "tag", tag);
    map_set(event, "data", data);
    list_append(poll->events, event);
    return data;
}

static const struct function without_params = {.params = NO_PARAMS};

struct call *beacon_call(struct beacon_poll *poll, const char *name)
{
    struct host *host = arena_alloc(poll->arena, sizeof *host);
    struct call *call = arena_alloc(poll->arena, sizeof *call);

    *host = host_init(
        (struct host_spec){.arena = poll->arena, .config = poll->config, .functions = &exec_registry});
    *call = (struct call){
        .arena = poll->arena, .host = host, .name = name, .function = &without_params, .err = poll->err};
    return call;
}

double beacon_number(const struct value *value)
{
    const char *text = value_cstring(value);
    char *rest;

    if (!text)
        return value_number(value, NAN);

    double number = strtod(text, &rest);

    return rest != text && (!*rest || strcmp(rest, "%") == 0) ? number : NAN;
}

bool beacon_unless_off(const struct value *settings, const char *key)
{
    return !map_get(settings, key) || value_truthy(map_get(settings, key));
}

bool beacon_check_table(struct arena *arena, const struct value *settings, const char *key,
                        const char *const *inner_keys, struct error *err)
{
    const struct value *table = map_get(settings, key);

    if (!value_is(table, VALUE_MAP))
        return error_set(err, "it needs %s, as a map", key);
    for (size_t i = 0; i < table->count; i++) {
        const struct entry *row = &table->entries[i];

        if (row->value->type != VALUE_MAP)
            return error_set(err, "%s: %s must have a map of settings", key, value_str(arena, row->key));
        if (!check_keys(arena, row->value, inner_keys, err))
            return error_prefix(err, "%s: %s", key, value_str(arena, row->key));
    }
    return true;
}

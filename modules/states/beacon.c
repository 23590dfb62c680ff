/* The state module beacon: the minion's beacons. */
#include "modules/states/common/scheduled.h"

/* A beacon's list of maps as one map, which is enabled unless it says otherwise. */
static struct value *settings_of(struct arena *arena, const struct value *entry)
{
    struct value *settings = value_map(arena);

    map_set(settings, "enabled", value_bool(true));
    for (size_t i = 0; value_is(entry, VALUE_LIST) && i < entry->count; i++) {
        if (entry->items[i]->type == VALUE_MAP)
            map_update(settings, entry->items[i]);
    }
    return settings;
}

static struct value *saved(struct call *call, struct value *result)
{
    return !result || call_is_test(call) || !call_bool(call, "save") ||
                   call_other(call, "beacons.save", NULL, NULL)
               ? result
               : NULL;
}

static struct value *beacon_present(struct call *call)
{
    const struct value *entries = scheduled_entries(call, "beacons", value_map(call->arena));
    const struct value *now = map_get(entries, call_cstring(call, "name"));
    const struct value *given = call_value(call, "kwargs");
    struct value *keywords = value_map(call->arena);
    struct value *entry = list_within(keywords, "beacon_data");

    if (!entries)
        return NULL;
    for (size_t i = 0; i < given->count; i++)
        list_append(entry, MAP_PICK(call->arena, given, map_key_text(given, i)));
    if (now && value_equal(settings_of(call->arena, now), settings_of(call->arena, entry)))
        return state_good(call, "The beacon %s needs no change", call_cstring(call, "name"));
    return saved(call, scheduled_change(call, now ? "beacons.modify" : "beacons.add", keywords,
                                        now ? "modified" : "added"));
}

/* The row's `data` is the execution function. */
static struct value *beacon_switch(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *wanted = call->function->name;
    const struct value *entries = scheduled_entries(call, "beacons", value_map(call->arena));
    const struct value *now = map_get(entries, name);
    const char *state = !now                                                              ? "absent"
                        : value_truthy(map_get(settings_of(call->arena, now), "enabled")) ? "enabled"
                                                                                          : "disabled";

    if (!entries)
        return NULL;
    if (!now && str_is(wanted, "enabled"))
        return state_lacking(call, "Beacon %s is not configured", name);
    if (!now || str_is(state, wanted))
        return state_good(call, "Beacon %s is %s", name, state);
    return saved(call, scheduled_change(call, call->function->data, NULL,
                                        str_is(wanted, "absent") ? "removed" : wanted));
}

static const struct param switch_params[] = {
    STATE_NAME, OPTIONAL("save", PARAM_BOOL, "False"), STRAY_KEYWORDS, {0}};

static const struct function functions[] = {
    {"present", beacon_present, PARAMS(STATE_NAME, OPTIONAL("save", PARAM_BOOL, "False"), KWARGS("kwargs")),
     "Have a beacon. Further arguments are its settings.", .calls = CALLS_BEACON},
    {"absent", beacon_switch, switch_params, "Remove a beacon.", .data = "beacons.delete", DELETES("")},
    {"enabled", beacon_switch, switch_params, "Let a beacon look.", .data = "beacons.enable_beacon"},
    {"disabled", beacon_switch, switch_params, "Keep a beacon from looking.",
     .data = "beacons.disable_beacon"},
    {0},
};

const struct module state_beacon = {"beacon", functions};

/* The beacon service: reports whether services run, at every poll, or with onchangeonly when that changes. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "system/service/manager.h"

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    return beacon_check_table(arena, settings, "services",
                              BEACON_KEYS("onchangeonly", "emitatstartup", "delay", "uncleanshutdown",
                                          "oncleanshutdown", "is_running_state"),
                              err);
}

/* Remembers {running, since}, where `since` marks a change that waits out its delay. */
static bool change_is_due(struct beacon_poll *poll, const struct entry *service, bool running)
{
    struct value *last = map_find(poll->memory, service->key);

    if (!last || value_truthy(map_get(last, "running")) != running) {
        bool counts = last || beacon_unless_off(service->value, "emitatstartup");

        last = value_map(poll->arena);
        map_set(last, "running", value_bool(running));
        if (counts)
            map_set(last, "since", value_float(poll->arena, clock_steady()));
        map_put(poll->memory, service->key, last);
    }

    double waited = clock_steady() - value_number(map_get(last, "since"), 0);

    return !(waited < beacon_number(map_get(service->value, "delay"))) && map_remove(last, "since");
}

static void report(struct beacon_poll *poll, const char *name, const struct value *settings, bool running)
{
    const char *marker_file = map_cstring(settings, "uncleanshutdown");
    struct value *data = beacon_event(poll, name);
    struct value *state = value_map(poll->arena);

    map_set(state, "running", value_bool(running));
    if (marker_file && !running)
        map_set(state, "uncleanshutdown", value_bool(file_exists(marker_file)));
    map_set(data, name, state);
    map_set_text(data, "service_name", name);
}

static bool poll_services(struct beacon_poll *poll)
{
    const struct value *watched = map_get(poll->settings, "services");
    const struct services *services = services_open(beacon_call(poll, "service"));

    if (!services)
        return false;
    for (size_t i = 0; i < watched->count; i++) {
        const struct entry *service = &watched->entries[i];
        const struct value *only_when = map_get(service->value, "is_running_state");
        const char *name = value_str(poll->arena, service->key);
        bool running;

        if (!services->manager->is_active(services, name, &running))
            return false;
        if (value_truthy(map_get(service->value, "onchangeonly")) && !change_is_due(poll, service, running))
            continue;
        if (!value_is(only_when, VALUE_BOOL) || only_when->boolean == running)
            report(poll, name, service->value, running);
    }
    return true;
}

const struct beacon_type beacon_service = {"service", BEACON_KEYS("services"), check, poll_services,
                                           .may_block = true};

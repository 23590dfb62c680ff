#include "system/service/managers/systemd/unit.h"

#include <unistd.h>

#include "common/base/file.h"
#include "highstate/result.h"
#include "system/run_cache.h"
#include "system/systemd.h"

#define UNITS "service.units"
#define FILE_STATES "service.file_states"

const char *unit_full_name(struct arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    const struct value *types =
        strlist_split(arena, "service socket device mount automount swap target path timer slice scope");

    return dot && strlist_has(types, dot + 1) ? name : arena_printf(arena, "%s.service", name);
}

struct value *units_parse(struct arena *arena, const char *shown)
{
    const struct value *blocks = list_split(arena, bytes_of(shown), BYTES("\n\n"));
    struct value *units = value_list(arena);

    for (size_t i = 0; i < blocks->count; i++) {
        const struct value *lines = strlist_split_at(arena, strlist_at(blocks, i), "\n");
        struct value *properties = value_map(arena);
        struct bytes key;
        struct bytes setting;

        for (size_t j = 0; j < lines->count; j++) {
            if (bytes_cut(value_content(lines->items[j]), BYTES("="), &key, &setting))
                map_put(properties, value_string(arena, key), value_string(arena, setting));
        }
        list_append(units, properties);
    }
    return units;
}

/* {name: properties} */
static struct value *show(struct call *call, const struct value *names)
{
    struct value *words =
        STRLIST(call->arena, "systemctl", "show",
                "--property=Id,LoadState,ActiveState,SubState,Job,UnitFileState,NeedDaemonReload", "--");

    list_extend(words, names);

    const char *shown = tool_output(call, &(struct tool){words});
    const struct value *units = shown ? units_parse(call->arena, shown) : NULL;
    struct value *found = value_map(call->arena);

    if (!units)
        return NULL;
    if (units->count != names->count)
        return call_fail(call, "systemd knows %u units by the name %s", units->count, strlist_at(names, 0));
    for (size_t i = 0; i < names->count; i++)
        map_put(found, names->items[i], units->items[i]);
    return found;
}

static struct value *planned_names(const struct call *call, const char *name)
{
    const struct value *lowstate = call->host->run.lowstate;
    struct value *names = STRLIST(call->arena, name);

    for (size_t i = 0; lowstate && i < lowstate->count; i++) {
        const char *other = map_cstring(lowstate->items[i], "name");

        if (other && value_is_text(map_get(lowstate->items[i], "state"), "service") &&
            !strstr(unit_full_name(call->arena, other), "@."))
            list_append_text(names, unit_full_name(call->arena, other));
    }
    return strlist_distinct(names);
}

static const struct value *properties_of(struct call *call, const char *name)
{
    const struct value *known = run_cache_get(call, UNITS);

    if (map_get(known, name))
        return map_get(known, name);

    const struct value *names = planned_names(call, name);

    known = show(call, names);
    if (!known && names->count > 1) /* Another state's bad name is that state's failure. */
        known = show(call, STRLIST(call->arena, name));
    run_cache_put(call, UNITS, known);
    return map_get(known, name);
}

void units_forget(const struct services *services)
{
    run_cache_remove(services->call, UNITS);
    run_cache_remove(services->call, FILE_STATES);
}

bool units_reload(const struct services *services)
{
    units_forget(services);
    return TOOL_OUTPUT(services->call, "systemctl", "daemon-reload");
}

static bool has_new_file(struct arena *arena, const char *name, const struct value *properties)
{
    return value_is_text(map_get(properties, "NeedDaemonReload"), "yes") ||
           (value_is_text(map_get(properties, "LoadState"), "not-found") &&
            file_exists(arena_printf(arena, "/etc/systemd/system/%s", name)));
}

bool units_are_live(const struct services *services)
{
    return !services->options.root && systemd_is_running();
}

struct value *units_command(const struct services *services)
{
    struct value *words = STRLIST(services->call->arena, "systemctl");

    strlist_add_option(words, "--root", services->options.root);
    return words;
}

/* A word for each, up to the first that has no file. */
static struct value *ask_file_states(const struct services *services, const struct value *names)
{
    struct value *words = STRLIST_ADD(units_command(services), "is-enabled", "--");
    struct process_result result;

    list_extend(words, names);
    return tool_run(services->call, &(struct tool){words}, &result)
               ? strlist_split(services->call->arena, result.out.data)
               : NULL;
}

/* The units that can be queried together: systemctl answers for init scripts out of turn. */
static struct value *with_native_files(struct arena *arena, const struct value *units)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; units && i < units->count; i++) {
        const struct value *properties = units->entries[i].value;
        const char *id = map_cstring(properties, "Id");

        if (value_is_text(map_get(properties, "LoadState"), "loaded") &&
            !value_is_text(map_get(properties, "UnitFileState"), "generated"))
            list_append_text(names, id ? id : map_key_text(units, i));
    }
    return strlist_distinct(names);
}

/* systemd's own UnitFileState is stale once a link has changed behind its back. systemctl reads the files. */
const char *unit_file_state(const struct services *services, const char *name)
{
    struct call *call = services->call;
    const struct value *units = units_are_live(services) ? run_cache_get(call, UNITS) : NULL;
    const struct value *known = units ? run_cache_get(call, FILE_STATES) : NULL;

    if (map_get(known, name))
        return map_cstring(known, name);

    struct value *found = known ? value_copy(call->arena, known) : value_map(call->arena);

    struct value *names = with_native_files(call->arena, units);

    if (!strlist_has(names, name))
        names = STRLIST(call->arena, name);

    const struct value *states = ask_file_states(services, names);

    if (states && states->count != names->count && names->count > 1) {
        names = STRLIST(call->arena, name);
        states = ask_file_states(services, names);
    }
    for (size_t i = 0; states && i < names->count; i++)
        map_set_text(found, strlist_at(names, i),
                     str_is(strlist_at(states, i), "not-found") ? "" : strlist_at(states, i));
    if (states && units)
        run_cache_put(call, FILE_STATES, found);
    return map_cstring(found, name);
}

/* Empty if there is no such link. */
static const char *link_target(const struct services *services, const char *dir, const char *name)
{
    const char *root = services->options.root;
    const char *target =
        path_link_target(services->call->arena, arena_printf(services->call->arena, "%s/%s/systemd/system/%s",
                                                             root ? root : "", dir, name));

    return target ? target : "";
}

static bool status_from_files(const struct services *services, struct service_status *unit)
{
    static const char *const dirs[] = {"etc", "run", "usr/local/lib", "usr/lib", "lib"};
    const char *state = unit_file_state(services, unit->id);

    unit->exists = state && *state;
    unit->stopped = true;
    for (size_t i = 0; str_is(state, "alias") && i < COUNT_OF(dirs); i++) {
        if (*link_target(services, dirs[i], unit->id)) {
            unit->id = basename(link_target(services, dirs[i], unit->id));
            break;
        }
    }
    return state;
}

bool unit_status(const struct services *services, const char *name, struct service_status *unit)
{
    struct call *call = services->call;
    const char *full = unit_full_name(call->arena, name);

    *unit = (struct service_status){full};
    if (!units_are_live(services) || strstr(full, "@."))
        return status_from_files(services, unit);

    const struct value *properties = properties_of(call, full);

    if (properties && !call_is_test(call) && has_new_file(call->arena, full, properties))
        properties = units_reload(services) ? properties_of(call, full) : NULL;
    if (!properties)
        return false;

    const char *activity = value_content(map_get(properties, "ActiveState")).data;

    if (map_cstring(properties, "Id"))
        unit->id = arena_copy(call->arena, value_content(map_get(properties, "Id")));
    unit->exists = !value_is_text(map_get(properties, "LoadState"), "not-found");
    unit->active = strlist_has(strlist_split(call->arena, "active reloading refreshing"), activity);
    unit->stopped = (str_is(activity, "inactive") || str_is(activity, "failed")) &&
                    !value_truthy(map_get(properties, "Job"));
    unit->restarting = str_starts(value_content(map_get(properties, "SubState")).data, "auto-restart");
    return true;
}

bool unit_is_masked(const struct services *services, const char *name, bool runtime)
{
    return str_is(link_target(services, runtime ? "run" : "etc", unit_full_name(services->call->arena, name)),
                  "/dev/null");
}

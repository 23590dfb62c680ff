#include "modules/exec/service/unit.h"

#include <unistd.h>

#include "common/base/file.h"
#include "highstate/result.h"
#include "modules/exec/admin/findings.h"

#define UNITS "service.units"

const char *unit_full_name(struct arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    const struct value *types =
        words_split(arena, "service socket device mount automount swap target path timer slice scope");

    return dot && words_have(types, dot + 1) ? name : arena_printf(arena, "%s.service", name);
}

struct value *units_parse(struct arena *arena, const char *shown)
{
    const struct value *blocks = list_split(arena, bytes_of(shown), BYTES("\n\n"));
    struct value *units = value_list(arena);

    for (size_t i = 0; i < blocks->count; i++) {
        const struct value *lines = words_split_at(arena, word_at(blocks, i), "\n");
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
    struct value *words = WORDS(call->arena, "systemctl", "show",
                                "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload", "--");

    list_extend(words, names);

    const char *shown = tool_output(call, &(struct tool){words});
    const struct value *units = shown ? units_parse(call->arena, shown) : NULL;
    struct value *found = value_map(call->arena);

    if (!units)
        return NULL;
    if (units->count != names->count)
        return call_fail(call, "systemd knows %u units by the name %s", units->count, word_at(names, 0));
    for (size_t i = 0; i < names->count; i++)
        map_put(found, names->items[i], units->items[i]);
    return found;
}

static struct value *planned_names(const struct call *call, const char *name)
{
    const struct value *plan = call->host->plan;
    struct value *names = WORDS(call->arena, name);

    for (size_t i = 0; plan && i < plan->count; i++) {
        const char *other = map_cstring(plan->items[i], "name");

        if (other && value_is_text(map_get(plan->items[i], "state"), "service"))
            list_append_text(names, unit_full_name(call->arena, other));
    }
    return words_distinct(names);
}

static const struct value *properties_of(struct call *call, const char *name)
{
    const struct value *known = finding_recall(call, UNITS);

    if (map_get(known, name))
        return map_get(known, name);

    const struct value *names = planned_names(call, name);

    known = show(call, names);
    if (!known && names->count > 1) /* Another state's bad name is that state's failure. */
        known = show(call, WORDS(call->arena, name));
    finding_keep(call, UNITS, known);
    return map_get(known, name);
}

bool units_reload(struct call *call)
{
    finding_drop(call, UNITS);
    return TOOL_OUTPUT(call, "systemctl", "daemon-reload");
}

static bool has_new_file(struct arena *arena, const char *name, const struct value *properties)
{
    return value_is_text(map_get(properties, "NeedDaemonReload"), "yes") ||
           (value_is_text(map_get(properties, "LoadState"), "not-found") &&
            file_exists(arena_printf(arena, "/etc/systemd/system/%s", name)));
}

/* systemctl reads the files itself here, so it works without systemd, and knows about init scripts. */
static const char *file_state(struct call *call, const char *name)
{
    struct process_result result;

    if (!tool_run(call, &(struct tool){WORDS(call->arena, "systemctl", "is-enabled", "--", name)}, &result))
        return NULL;
    return str_trimmed(call->arena, result.out);
}

static bool take_file_state(struct arena *arena, struct unit *unit, const char *state)
{
    if (!state)
        return false;
    unit->is_fixed = words_have(words_split(arena, "static indirect generated transient alias"), state);
    unit->enabled = unit->is_fixed || str_starts(state, "enabled");
    return true;
}

bool unit_look(struct call *call, const char *name, struct unit *unit)
{
    const char *full = unit_full_name(call->arena, name);

    *unit = (struct unit){0};
    if (!systemd_is_running() || strstr(full, "@.")) {
        const char *state = file_state(call, full);

        unit->exists = state && *state && !str_is(state, "not-found");
        return take_file_state(call->arena, unit, state);
    }

    const struct value *properties = properties_of(call, full);

    if (properties && !call_is_dry(call) && has_new_file(call->arena, full, properties))
        properties = units_reload(call) ? properties_of(call, full) : NULL;
    if (!properties)
        return false;

    const char *state = map_cstring(properties, "UnitFileState");
    const char *activity = map_cstring(properties, "ActiveState");

    unit->exists = !value_is_text(map_get(properties, "LoadState"), "not-found");
    unit->active = str_is(activity, "active") || str_is(activity, "reloading");
    if (str_is(state, "generated"))
        return take_file_state(call->arena, unit, file_state(call, full));
    return take_file_state(call->arena, unit, state ? state : "");
}

bool unit_is_masked(struct arena *arena, const char *name, bool runtime)
{
    const char *path =
        arena_printf(arena, "/%s/systemd/system/%s", runtime ? "run" : "etc", unit_full_name(arena, name));
    char target[sizeof "/dev/null" + 1] = "";

    return readlink(path, target, sizeof target - 1) > 0 && str_is(target, "/dev/null");
}

static bool change(struct call *call, const char *flag, const char *verb, const char *name)
{
    const struct value *words =
        WORDS(call->arena, "systemctl", flag, verb, "--", unit_full_name(call->arena, name));

    finding_drop(call, UNITS);
    return tool_check_name(call, name) && tool_output(call, &(struct tool){words});
}

bool unit_set_masked(struct call *call, const char *name, bool runtime, bool masked)
{
    return unit_is_masked(call->arena, name, runtime) == masked ||
           change(call, runtime ? "--runtime" : NULL, masked ? "mask" : "unmask", name);
}

bool unit_control(struct call *call, const char *verb, const char *name)
{
    const struct value *no_block = call_given(call, "no_block");
    bool is_minion = str_starts(name, "salt-minion") || str_starts(name, "brine-minion");
    bool waits = no_block ? !value_truthy(no_block) : !is_minion;
    struct unit unit;

    if ((call_bool(call, "unmask") && !unit_set_masked(call, name, false, false)) ||
        (call_bool(call, "unmask_runtime") && !unit_set_masked(call, name, true, false)))
        return false;
    /* Looking has systemd read a unit's file if that has changed. */
    return unit_look(call, name, &unit) && change(call, waits ? NULL : "--no-block", verb, name);
}

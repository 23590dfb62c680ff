/* Services, through systemd. */
#include "common/pattern/glob.h"
#include "system/service/boot.h"

/* The function's name is systemctl's verb. */
static struct value *service_control(struct call *call)
{
    const char *verb = str_translated(call->arena, call->function->name, '_', '-');

    return true_or_failure(unit_control(call, verb, call_cstring(call, "name")));
}

/* For a unit that does not exist, systemctl may complain and still succeed. Links to it are removed anyway.
 */
static struct value *service_disable(struct call *call)
{
    const char *name = call_cstring(call, "name");
    struct unit unit;

    if (!unit_look(call, name, &unit) || !service_control(call))
        return NULL;
    return unit.exists ? value_bool(true) : call_fail(call, "The named service %s is not available", name);
}

static const char *short_name(struct arena *arena, const char *unit)
{
    return str_ends(unit, ".service")
               ? arena_copy(arena, (struct bytes){unit, strlen(unit) - strlen(".service")})
               : unit;
}

/* `filter` may be NULL. */
static struct value *listed(struct call *call, const char *verb, const char *filter)
{
    const struct value *words =
        STRLIST_ADD(units_command(call), "--full", "--plain", "--no-legend", filter, verb);
    struct value *names = value_list(call->arena);
    struct process_result result;

    if (!tool_run(call, &(struct tool){words}, &result))
        return NULL;
    if (result.status != 0 && result.err.len) /* An empty list is a bad status too. */
        return call_fail(call, "%s", str_trimmed(call->arena, result.err));

    const struct value *lines = strlist_split_at(call->arena, result.out.data, "\n");

    for (size_t i = 0; i < lines->count; i++)
        list_append_text(names, short_name(call->arena, str_before(call->arena, strlist_at(lines, i), " ")));
    return strlist_distinct(names);
}

static struct value *service_get_all(struct call *call)
{
    return listed(call, "list-unit-files", NULL);
}

/* get_enabled and its like. */
static struct value *service_get_by_state(struct call *call)
{
    const char *state = call->function->name + strlen("get_");

    return listed(call, str_is(state, "running") ? "list-units" : "list-unit-files",
                  arena_printf(call->arena, "--state=%s", state));
}

static struct value *status_of(struct call *call, const char *name)
{
    struct unit unit;

    return unit_look(call, name, &unit) ? value_bool(unit.active) : NULL;
}

static struct value *service_status(struct call *call)
{
    if (!glob_has_wildcards(call_bytes(call, "name")))
        return status_of(call, call_cstring(call, "name"));

    const struct value *names = service_get_all(call);
    struct value *statuses = value_map(call->arena);

    for (size_t i = 0; names && i < names->count; i++) {
        if (!glob_matches(call_bytes(call, "name"), value_content(names->items[i])))
            continue;

        const struct value *status = status_of(call, strlist_at(names, i));

        if (!status)
            return NULL;
        map_put(statuses, names->items[i], status);
    }
    return names ? statuses : NULL;
}

static struct value *service_available(struct call *call)
{
    struct unit unit;

    return unit_look(call, call_cstring(call, "name"), &unit) ? value_bool(unit.exists) : NULL;
}

static struct value *service_enabled(struct call *call)
{
    struct unit unit;
    struct boot_setting setting;

    return unit_look(call, call_cstring(call, "name"), &unit) && boot_setting_read(call, &unit, &setting)
               ? value_bool(setting.enabled)
               : NULL;
}

static struct value *negated(const struct value *answer)
{
    return answer ? value_bool(!answer->boolean) : NULL;
}

static struct value *service_missing(struct call *call)
{
    return negated(service_available(call));
}

static struct value *service_disabled(struct call *call)
{
    return negated(service_enabled(call));
}

static struct value *service_masked(struct call *call)
{
    return value_bool(unit_is_masked(call, call_cstring(call, "name"), call_bool(call, "runtime")));
}

static struct value *service_mask(struct call *call)
{
    return true_or_failure(
        unit_set_masked(call, call_cstring(call, "name"), call_bool(call, "runtime"), true));
}

static struct value *service_unmask(struct call *call)
{
    return true_or_failure(
        unit_set_masked(call, call_cstring(call, "name"), call_bool(call, "runtime"), false));
}

static struct value *service_show(struct call *call)
{
    const char *name = unit_full_name(call->arena, call_cstring(call, "name"));
    const char *shown =
        tool_output(call, &(struct tool){STRLIST_ADD(units_command(call), "show", "--", name)});
    const struct value *lists = STRLIST(call->arena, "Before", "After", "Wants");

    if (!shown)
        return NULL;

    const struct value *units = units_parse(call->arena, shown);
    struct value *properties = units->count ? units->items[0] : value_map(call->arena);

    for (size_t i = 0; i < lists->count; i++) {
        const char *names = map_cstring(properties, strlist_at(lists, i));

        if (names)
            map_put(properties, lists->items[i], strlist_split(call->arena, names));
    }
    return properties;
}

static struct value *service_systemctl_reload(struct call *call)
{
    return true_or_failure(units_reload(call));
}

static struct value *service_offline(UNUSED struct call *call)
{
    return value_bool(!systemd_is_running());
}

#define ROOT OPTIONAL("root", PARAM_CSTRING, "None")

static const struct param controlling[] = {
    REQUIRED("name", PARAM_CSTRING), UNIT_OPTIONS, ROOT, STRAY_KEYWORDS, {0}};
static const struct param asking[] = {REQUIRED("name", PARAM_CSTRING), ROOT, STRAY_KEYWORDS, {0}};
static const struct param masking[] = {
    REQUIRED("name", PARAM_CSTRING), OPTIONAL("runtime", PARAM_BOOL, "False"), ROOT, {0}};

static const struct function functions[] = {
    {"start", service_control, controlling, "Start a service."},
    {"stop", service_control, controlling, "Stop a service."},
    {"restart", service_control, controlling, "Restart a service."},
    {"reload", service_control, controlling, "Have a service read its configuration again."},
    {"force_reload", service_control, controlling, "Reload a service, or restart it if it cannot reload."},
    {"enable", service_control, controlling, "Have a service start at boot."},
    {"disable", service_disable, controlling, "Keep a service from starting at boot."},
    {"status", service_status,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("sig", PARAM_CSTRING, "None")),
     "Return whether a service is active; for a glob, a dictionary of that. systemd has no use for sig."},
    {"available", service_available, asking, "Return whether a service exists."},
    {"missing", service_missing, asking, "Return whether there is no such service."},
    {"enabled", service_enabled, asking, "Return whether a service starts at boot."},
    {"disabled", service_disabled, asking, "Return whether a service does not start at boot."},
    {"show", service_show, asking, "Return a unit's properties."},
    {"masked", service_masked, masking, "Return whether a service is masked."},
    {"mask", service_mask, masking, "Keep a service from being started at all."},
    {"unmask", service_unmask, masking, "Let a service be started again."},
    {"get_all", service_get_all, PARAMS(ROOT), "List the units."},
    {"get_enabled", service_get_by_state, PARAMS(ROOT), "List the enabled units."},
    {"get_disabled", service_get_by_state, PARAMS(ROOT), "List the disabled units."},
    {"get_static", service_get_by_state, PARAMS(ROOT), "List the static units."},
    {"get_running", service_get_by_state, NO_PARAMS, "List the running units."},
    {"systemctl_reload", service_systemctl_reload, NO_PARAMS, "Have systemd read all unit files again."},
    {"offline", service_offline, NO_PARAMS, "Return whether systemd is not running, as in a chroot."},
    {0},
};

const struct module exec_service = {"service", functions};

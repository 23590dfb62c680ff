/* The service manager systemd, through systemctl.  */
#include "system/systemd.h"
#include "system/service/managers/systemd/boot.h"
#include "system/service/managers/systemd/unit.h"

/* In a chroot or an image it is installed but does not run. */
static bool is_installed(const struct call *call)
{
    return systemd_is_running() || tool_exists(call, "systemctl");
}

/* Without a word for the state, systemctl has failed, which must not pass for a stopped service. */
static bool systemd_is_active(const struct services *services, const char *name, bool *active)
{
    struct call *call = services->call;
    struct process_result result;

    if (!tool_run(call, &(struct tool){STRLIST(call->arena, "systemctl", "is-active", "--", name)}, &result))
        return false;
    *active = result.status == 0;
    return *active || result.out.len ||
           error_set(call->err, "systemctl cannot tell whether %s runs: %.*s", name,
                     BYTES_ARGS(bytes_trim(result.err)));
}

static bool change(const struct services *services, const char *flag, const char *verb, const char *name)
{
    struct call *call = services->call;
    const struct value *words =
        STRLIST_ADD(units_command(services), flag, verb, "--", unit_full_name(call->arena, name));

    units_forget(services);
    return tool_check_name(call, name) && tool_output(call, &(struct tool){words});
}

/* The links under /run are removed only on their own. */
static bool disable(const struct services *services, const char *id)
{
    const char *state = change(services, NULL, "disable", id) ? unit_file_state(services, id) : NULL;

    return state && (!str_is(state, "enabled-runtime") || change(services, "--runtime", "disable", id));
}

static bool systemd_control(const struct services *services, enum service_action action, const char *name,
                            bool wait)
{
    static const char *const verbs[] = {
        [SERVICE_START] = "start",
        [SERVICE_STOP] = "stop",
        [SERVICE_RESTART] = "restart",
        [SERVICE_RELOAD] = "reload",
        [SERVICE_FORCE_RELOAD] = "force-reload",
        [SERVICE_ENABLE] = "enable",
    };
    struct service_status unit;

    /* This has systemd read a unit's file if that has changed. */
    if (!unit_status(services, name, &unit))
        return false;
    if (action == SERVICE_DISABLE)
        return disable(services, unit.id);
    /* Before systemd 254, `start` would wait out RestartSec. */
    if (action == SERVICE_START && unit.restarting)
        action = SERVICE_RESTART;
    return change(services, wait ? NULL : "--no-block", verbs[action], unit.id);
}

static bool systemd_mask(const struct services *services, const char *name, bool runtime, bool masked)
{
    return change(services, runtime ? "--runtime" : NULL, masked ? "mask" : "unmask", name);
}

static const char *short_name(struct arena *arena, const char *unit)
{
    return str_ends(unit, ".service")
               ? arena_copy(arena, (struct bytes){unit, strlen(unit) - strlen(".service")})
               : unit;
}

static struct value *systemd_list(const struct services *services, enum service_filter filter)
{
    static const char *const flags[] = {
        [SERVICES_ENABLED] = "--state=enabled",
        [SERVICES_DISABLED] = "--state=disabled",
        [SERVICES_STATIC] = "--state=static",
        [SERVICES_RUNNING] = "--state=running",
    };
    struct call *call = services->call;
    const struct value *words =
        STRLIST_ADD(units_command(services), "--full", "--plain", "--no-legend", flags[filter],
                    filter == SERVICES_RUNNING ? "list-units" : "list-unit-files");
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

static struct value *systemd_show(const struct services *services, const char *name)
{
    struct call *call = services->call;
    const char *shown = tool_output(call, &(struct tool){STRLIST_ADD(units_command(services), "show", "--",
                                                                     unit_full_name(call->arena, name))});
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

const struct service_manager service_systemd = {
    .name = "systemd",
    .salt_module = "systemd_service",
    .detect = is_installed,
    .is_live = units_are_live,
    .status = unit_status,
    .is_active = systemd_is_active,
    .boot_setting = unit_boot_setting,
    .control = systemd_control,
    .list = systemd_list,
    .is_masked = unit_is_masked,
    .mask = systemd_mask,
    .show = systemd_show,
    .reload = units_reload,
};

/* The execution module service: services, through the machine's service manager. */
#include "common/pattern/glob.h"
#include "system/service/manager.h"

/* The row's data is the action. */
static struct value *control(struct call *call)
{
    const enum service_action *action = call->function->data;
    const struct services *services = services_open(call);

    return true_or_failure(services && service_control(services, *action, call_cstring(call, "name")));
}

/* The status of the argument `name`. NULL is a failure. */
static const struct services *open_named(struct call *call, struct service_status *status)
{
    const struct services *services = services_open(call);

    return services && services->manager->status(services, call_cstring(call, "name"), status) ? services
                                                                                               : NULL;
}

/* For a missing service, a manager may still succeed, and remove the links to it. */
static struct value *service_disable(struct call *call)
{
    const char *name = call_cstring(call, "name");
    struct service_status status;
    const struct services *services = open_named(call, &status);

    if (!services || !service_control(services, SERVICE_DISABLE, name))
        return NULL;
    return status.exists ? value_bool(true) : call_fail(call, "There is no service named %s", name);
}

/* The row's data is the filter. */
static struct value *list_services(struct call *call)
{
    const enum service_filter *filter = call->function->data;
    const struct services *services = services_open(call);

    return services ? services->manager->list(services, *filter) : NULL;
}

static struct value *service_status(struct call *call)
{
    struct service_status status;

    if (!glob_has_wildcards(call_bytes(call, "name")))
        return open_named(call, &status) ? value_bool(status.active) : NULL;

    const struct services *services = services_open(call);
    const struct value *names = services ? services->manager->list(services, SERVICES_ALL) : NULL;
    struct value *statuses = value_map(call->arena);

    for (size_t i = 0; names && i < names->count; i++) {
        if (!glob_matches(call_bytes(call, "name"), value_content(names->items[i])))
            continue;
        if (!services->manager->status(services, strlist_at(names, i), &status))
            return NULL;
        map_put(statuses, names->items[i], value_bool(status.active));
    }
    return names ? statuses : NULL;
}

static struct value *service_available(struct call *call)
{
    struct service_status status;

    return open_named(call, &status) ? value_bool(status.exists) : NULL;
}

static struct value *service_enabled(struct call *call)
{
    struct service_status status;
    const struct services *services = open_named(call, &status);
    struct boot_setting setting;

    return services && services->manager->boot_setting(services, &status, &setting)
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
    const struct services *services = services_open(call);

    return services ? value_bool(
                          service_is_masked(services, call_cstring(call, "name"), call_bool(call, "runtime")))
                    : NULL;
}

static struct value *set_masked(struct call *call, bool masked)
{
    const struct services *services = services_open(call);

    return true_or_failure(services && service_set_masked(services, call_cstring(call, "name"),
                                                          call_bool(call, "runtime"), masked));
}

static struct value *service_mask(struct call *call)
{
    return set_masked(call, true);
}

static struct value *service_unmask(struct call *call)
{
    return set_masked(call, false);
}

static struct value *unsupported(const struct services *services)
{
    return call_fail(services->call, "the service manager %s has no such operation", services->manager->name);
}

static struct value *service_show(struct call *call)
{
    const struct services *services = services_open(call);

    if (!services)
        return NULL;
    return services->manager->show ? services->manager->show(services, call_cstring(call, "name"))
                                   : unsupported(services);
}

static struct value *service_systemctl_reload(struct call *call)
{
    const struct services *services = services_open(call);

    if (!services)
        return NULL;
    return services->manager->reload ? true_or_failure(services->manager->reload(services))
                                     : unsupported(services);
}

static struct value *service_offline(struct call *call)
{
    const struct services *services = services_open(call);

    return services ? value_bool(!services->manager->is_live(services)) : NULL;
}

#define ROOT OPTIONAL("root", PARAM_CSTRING, "None")
/* clang-format off */
#define ACTION(action) .data = &(const enum service_action){action}
#define FILTER(filter) .data = &(const enum service_filter){filter}
/* clang-format on */

static const struct param control_params[] = {
    REQUIRED("name", PARAM_CSTRING), SERVICE_CONTROL_OPTIONS, ROOT, STRAY_KEYWORDS, {0}};
static const struct param query_params[] = {REQUIRED("name", PARAM_CSTRING), ROOT, STRAY_KEYWORDS, {0}};
static const struct param mask_params[] = {
    REQUIRED("name", PARAM_CSTRING), OPTIONAL("runtime", PARAM_BOOL, "False"), ROOT, {0}};

static const struct function functions[] = {
    {"start", control, control_params, "Start a service.", ACTION(SERVICE_START)},
    {"stop", control, control_params, "Stop a service.", ACTION(SERVICE_STOP)},
    {"restart", control, control_params, "Restart a service.", ACTION(SERVICE_RESTART)},
    {"reload", control, control_params, "Have a service read its configuration again.",
     ACTION(SERVICE_RELOAD)},
    {"force_reload", control, control_params, "Reload a service, or restart it if it cannot reload.",
     ACTION(SERVICE_FORCE_RELOAD)},
    {"enable", control, control_params, "Have a service start at boot.", ACTION(SERVICE_ENABLE)},
    {"disable", service_disable, control_params, "Keep a service from starting at boot."},
    {"status", service_status,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("sig", PARAM_CSTRING, "None")),
     "Return whether a service is active; for a glob, a dictionary of that. systemd has no use for sig."},
    {"available", service_available, query_params, "Return whether a service exists."},
    {"missing", service_missing, query_params, "Return whether there is no such service."},
    {"enabled", service_enabled, query_params, "Return whether a service starts at boot."},
    {"disabled", service_disabled, query_params, "Return whether a service does not start at boot."},
    {"show", service_show, query_params, "Return a unit's properties."},
    {"masked", service_masked, mask_params, "Return whether a service is masked."},
    {"mask", service_mask, mask_params, "Keep a service from being started at all."},
    {"unmask", service_unmask, mask_params, "Let a service be started again."},
    {"get_all", list_services, PARAMS(ROOT), "List the units.", FILTER(SERVICES_ALL)},
    {"get_enabled", list_services, PARAMS(ROOT), "List the enabled units.", FILTER(SERVICES_ENABLED)},
    {"get_disabled", list_services, PARAMS(ROOT), "List the disabled units.", FILTER(SERVICES_DISABLED)},
    {"get_static", list_services, PARAMS(ROOT), "List the static units.", FILTER(SERVICES_STATIC)},
    {"get_running", list_services, NO_PARAMS, "List the running units.", FILTER(SERVICES_RUNNING)},
    {"systemctl_reload", service_systemctl_reload, NO_PARAMS, "Have systemd read all unit files again."},
    {"offline", service_offline, NO_PARAMS, "Return whether systemd is not running, as in a chroot."},
    {0},
};

const struct module exec_service = {"service", functions};

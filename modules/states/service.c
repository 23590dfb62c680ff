/* The state module service: services, through the machine's service manager. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/value/change.h"
#include "modules/states/common/mod_beacon.h"
#include "modules/states/common/report.h"
#include "system/service/manager.h"

#define OFFLINE "The service manager is offline, so no service is started or stopped"

/* An earlier state may bring the service, so under test=True a missing one is no failure. */
static struct value *missing(struct call *call, const char *participle, bool is_needed)
{
    const char *name = call_cstring(call, "name");

    if (is_needed && call_is_test(call))
        return state_pending(call, "There is no service %s yet. If an earlier state adds it, it would be %s",
                             name, participle);
    return result_new(call->arena, is_needed ? RESULT_FAILED : RESULT_GOOD, "There is no service named %s",
                      name);
}

static bool is_set(const struct boot_setting *setting, bool enabled)
{
    return !(enabled ? setting->can_enable : setting->can_disable);
}

/* Also tells whether that changed anything. */
static bool set_for_boot(const struct services *services, const struct service_status *status,
                         const struct boot_setting *before, bool enabled, bool *changed)
{
    struct call *call = services->call;
    struct boot_setting after;

    if (!service_control(services, enabled ? SERVICE_ENABLE : SERVICE_DISABLE, status->id) ||
        !services->manager->boot_setting(services, status, &after))
        return false;
    *changed = is_set(&after, enabled);
    /* Of an indirect service, it may be unknown what there was to do. */
    return *changed || (after.enabled && (enabled || before->is_indirect)) ||
           error_set(call->err, "%s still says that it is %s", services->manager->name, after.state);
}

/*
 * `result` is the state's result so far, and `condition` ends the comment. With `quiet`, a setting that is
 * right goes unmentioned.
 */
static struct value *ensure_boot(const struct services *services, const struct service_status *status,
                                 bool enabled, const char *condition, bool quiet, struct value *result)
{
    struct call *call = services->call;
    const char *name = call_cstring(call, "name");
    const char *verb = enabled ? "enable" : "disable";
    struct boot_setting setting;
    bool changed = call_is_test(call);
    struct value *outcome;

    if (!services->manager->boot_setting(services, status, &setting))
        return state_changes(state_failed(call, "%s", call->err->text), result_changes(result));
    if (is_set(&setting, enabled))
        return quiet ? result
                     : state_changes(
                           state_good(call, "Service %s is already %sd, and is %s", name, verb, condition),
                           result_changes(result));
    if (call_is_test(call))
        outcome = state_pending(call, "Service %s set to be %sd", name, verb);
    else if (set_for_boot(services, status, &setting, enabled, &changed))
        outcome = state_good(call, "Service %s has been %sd, and is %s", name, verb, condition);
    else
        outcome = state_failed(call, "Failed to %s service %s: %s", verb, name, call->err->text);
    state_changes(outcome, result_changes(result));
    return changed ? state_change(outcome, name, value_bool(true)) : outcome;
}

static struct value *switch_over(const struct services *services, struct service_status *status, bool active)
{
    struct call *call = services->call;
    const char *name = call_cstring(call, "name");
    enum service_action action = active ? SERVICE_START : SERVICE_STOP;

    if (call_is_test(call))
        return state_change(
            state_pending(call, "Service %s is set to %s", name, active ? "start" : "be killed"), name,
            value_bool(active));
    if (!service_control(services, action, name))
        return NULL;
    clock_sleep(call_number(call, "init_delay"));
    if (!services->manager->status(services, name, status))
        return NULL;
    if (!(active ? status->active : status->stopped) && service_waits(services, action, name))
        return state_failed(call, "Service %s failed to %s", name, active ? "start" : "die");
    return state_change(state_good(call, active ? "Started service %s" : "Service %s was killed", name), name,
                        value_bool(active));
}

/* In a chroot or an image being built, only what happens at boot can be set. */
static struct value *ensure_offline(const struct services *services, const struct service_status *status,
                                    bool active)
{
    struct call *call = services->call;
    const char *name = call_cstring(call, "name");
    const struct value *enable = call_given(call, "enable");
    struct value *result = state_good(call, OFFLINE);

    if (active && file_exists(arena_printf(call->arena, "/etc/init.d/%s", name)))
        return state_failed(call, "%s is not running, and Brine does not run /etc/init.d/%s itself",
                            services->manager->name, name);
    if (!status->exists)
        return missing(call, "started", active);
    return enable ? ensure_boot(services, status, value_reads_true(enable), "offline", true, result) : result;
}

/* A mask does not stop a service that runs. */
static struct value *unchanged_result(const struct services *services, bool active)
{
    struct call *call = services->call;
    const char *name = call_cstring(call, "name");
    struct value *result =
        state_good(call, "The service %s is already %s", name, active ? "running" : "dead");

    for (int runtime = 0; active && runtime < 2; runtime++) {
        if (!(runtime ? services->options.unmask_runtime : services->options.unmask) ||
            !service_is_masked(services, name, runtime))
            continue;
        if (!call_is_test(call) && !service_set_masked(services, name, runtime, false))
            return NULL;
        result_set_kind(result, call_is_test(call) ? RESULT_PENDING : RESULT_GOOD);
        result_record_change(result, runtime ? "runtime masked" : "masked", value_bool(true),
                             value_bool(false));
    }
    return result;
}

static struct value *ensure(struct call *call, bool active)
{
    const char *name = call_cstring(call, "name");
    const struct value *enable = call_given(call, "enable");
    const struct services *services = services_open(call);
    struct service_status status;

    if (call_was_passed(call, "enabled"))
        return state_failed(call, "Service %s: the argument is enable, not enabled", name);
    if (!services || !services->manager->status(services, name, &status))
        return NULL;
    if (!services->manager->is_live(services))
        return ensure_offline(services, &status, active);
    if (!status.exists && status.stopped)
        return missing(call, "started", active);

    bool is_there = active ? status.active : status.stopped;
    struct value *result =
        is_there ? unchanged_result(services, active) : switch_over(services, &status, active);

    if (!enable || !result || result_kind(result) == RESULT_PENDING)
        return result;

    const char *condition = is_there ? "in the desired state" : active ? "running" : "dead";
    struct value *outcome =
        ensure_boot(services, &status, value_reads_true(enable), condition, is_there, result);

    /* What did not stay up is still set for the next boot. */
    return result_kind(result) == RESULT_FAILED ? state_changes(result, result_changes(outcome)) : outcome;
}

static struct value *service_running(struct call *call)
{
    return ensure(call, true);
}

static struct value *service_dead(struct call *call)
{
    return ensure(call, false);
}

static struct value *boot_state(struct call *call, bool enabled)
{
    const struct services *services = services_open(call);
    struct service_status status;

    if (!services || !services->manager->status(services, call_cstring(call, "name"), &status))
        return NULL;
    if (!status.exists)
        return missing(call, "enabled", enabled);
    return ensure_boot(services, &status, enabled, "in the desired state", false, state_good(call, "%s", ""));
}

static struct value *service_enabled(struct call *call)
{
    return boot_state(call, true);
}

static struct value *service_disabled(struct call *call)
{
    return boot_state(call, false);
}

static struct value *mask_state(struct call *call, bool masked)
{
    const char *name = call_cstring(call, "name");
    bool runtime = call_bool(call, "runtime");
    const char *state =
        arena_printf(call->arena, "%s%smasked", runtime ? "runtime " : "", masked ? "" : "un");
    const struct services *services = services_open(call);

    if (!services)
        return NULL;
    if (service_is_masked(services, name, runtime) == masked)
        return state_good(call, "Service %s %s already %s", name, masked ? "is" : "was", state);
    if (!call_is_test(call) && !service_set_masked(services, name, runtime, masked))
        return NULL;
    return state_change(
        state_changed(call, "Service %s %s %s", name, state_tense(call, "would be", "was"), state),
        runtime ? "runtime masked" : "masked",
        change_old_new(call->arena, value_bool(!masked), value_bool(masked)));
}

static struct value *service_masked(struct call *call)
{
    return mask_state(call, true);
}

static struct value *service_unmasked(struct call *call)
{
    return mask_state(call, false);
}

struct watch_action {
    enum service_action action;
    const char *participle;
};

static struct watch_action watch_action_for(const struct call *call, const struct service_status *status,
                                            bool runs)
{
    if (!runs)
        return (struct watch_action){SERVICE_STOP, "stopped"};
    if (status->stopped)
        return (struct watch_action){SERVICE_START, "started"};
    /* A service that is still starting may have read the old configuration, and cannot reload yet. */
    if (!call_bool(call, "reload") || !status->active)
        return (struct watch_action){SERVICE_RESTART, "restarted"};
    return call_bool(call, "force") ? (struct watch_action){SERVICE_FORCE_RELOAD, "forcefully reloaded"}
                                    : (struct watch_action){SERVICE_RELOAD, "reloaded"};
}

static struct value *service_mod_watch(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *function = call_cstring(call, "sfun");
    bool runs = str_is(function, "running");
    const struct services *services = services_open(call);
    struct service_status status;

    if (!runs && !str_is(function, "dead"))
        return state_failed(call, "service.%s cannot act on a watch", function);
    if (!services)
        return NULL;
    if (!services->manager->is_live(services))
        return state_good(call, OFFLINE);
    if (!services->manager->status(services, name, &status))
        return NULL;
    if (!runs && status.stopped)
        return state_good(call, "Service is already stopped");

    struct watch_action reaction = watch_action_for(call, &status, runs);

    if (!call_is_test(call)) {
        if (!service_control(services, reaction.action, name))
            return NULL;
        clock_sleep(call_number(call, "init_delay"));
    }
    return state_change(
        state_changed(call, "Service %s%s", state_tense(call, "would be ", ""), reaction.participle), name,
        value_bool(true));
}

/* clang-format off */
/* With systemd, Salt too has no use for sig and full_restart. */
#define SERVICE                                     \
    STATE_NAME,                                     \
    OPTIONAL("enable", PARAM_ANY, "None"),          \
    OPTIONAL("enabled", PARAM_ANY, "None"),         \
    OPTIONAL("init_delay", PARAM_NUMBER, "0"),      \
    OPTIONAL("reload", PARAM_BOOL, "False"),        \
    OPTIONAL("force", PARAM_BOOL, "False"),         \
    OPTIONAL("sig", PARAM_ANY, "None"),             \
    OPTIONAL("full_restart", PARAM_BOOL, "False"),  \
    SERVICE_CONTROL_OPTIONS,                        \
    OPTIONAL("root", PARAM_CSTRING, "None")
/* clang-format on */

static const struct param service_params[] = {SERVICE, STRAY_KEYWORDS, {0}};
static const struct param mask_params[] = {STATE_NAME, OPTIONAL("runtime", PARAM_BOOL, "False"), {0}};

static const struct function functions[] = {
    {"running", service_running, service_params,
     "Start a service. A change in a watched state restarts it, or with reload reloads it."},
    {"dead", service_dead, service_params, "Stop a service."},
    {"enabled", service_enabled, service_params, "Have a service start at boot."},
    {"disabled", service_disabled, service_params, "Keep a service from starting at boot."},
    {"masked", service_masked, mask_params, "Keep a service from being started at all."},
    {"unmasked", service_unmasked, mask_params, "Let a service be started again."},
    {"mod_watch", service_mod_watch,
     PARAMS(SERVICE, OPTIONAL("sfun", PARAM_CSTRING, "'running'"), KWARGS("kwargs")),
     "React to a change in a watched state."},
    MOD_BEACON_FUNCTION,
    {0},
};

const struct module state_service = {"service", functions};

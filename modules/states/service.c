/* Services, through systemd. */
#include "common/base/file.h"
#include "modules/exec/service/unit.h"
#include "modules/states/admin/report.h"

#define OFFLINE "Running in OFFLINE mode. Nothing to do"

/* An earlier state may bring the service, so in a dry run a missing one is no failure. */
static struct value *missing(struct call *call, const char *participle, bool is_needed)
{
    const char *name = call_cstring(call, "name");

    if (is_needed && call_is_dry(call))
        return state_pending(call,
                             "Service %s not present; if created in this state run, it would have been %s",
                             name, participle);
    return result_new(call->arena, is_needed ? RESULT_FAILED : RESULT_GOOD,
                      "The named service %s is not available", name);
}

static bool is_set_for_boot(const struct unit *unit, bool enabled)
{
    return unit->enabled == enabled || unit->is_fixed;
}

/* `condition` ends the comment. `result` is how things stand so far. */
static struct value *settle_boot(struct call *call, const struct unit *unit, bool enabled,
                                 const char *condition, struct value *result)
{
    const char *name = call_cstring(call, "name");
    const char *verb = enabled ? "enable" : "disable";
    bool was_changed = result_has_changes(result);
    struct value *outcome;

    if (is_set_for_boot(unit, enabled))
        outcome = state_good(call, "Service %s is already %sd, and is %s", name, verb, condition);
    else if (call_is_dry(call))
        outcome = state_pending(call, "Service %s set to be %sd", name, verb);
    else if (unit_control(call, verb, name))
        outcome = state_good(call, "Service %s has been %sd, and is %s", name, verb, condition);
    else
        return state_changes(state_failed(call, "Failed to %s service %s: %s", verb, name, call->err->text),
                             result_changes(result));
    if (was_changed)
        return state_changes(outcome, result_changes(result));
    return is_set_for_boot(unit, enabled) ? outcome : state_change(outcome, name, value_bool(true));
}

static struct value *switch_over(struct call *call, struct unit *unit, bool active)
{
    const char *name = call_cstring(call, "name");

    if (call_is_dry(call))
        return state_change(
            state_pending(call, "Service %s is set to %s", name, active ? "start" : "be killed"), name,
            value_bool(active));
    if (!unit_control(call, active ? "start" : "stop", name))
        return NULL;
    pause_for(call_number(call, "init_delay"));
    if (!unit_look(call, name, unit))
        return NULL;
    if (unit->active != active && !call_bool(call, "no_block"))
        return state_failed(call, "Service %s failed to %s", name, active ? "start" : "die");
    return state_change(state_good(call, active ? "Started service %s" : "Service %s was killed", name), name,
                        value_bool(active));
}

/* In a chroot or an image being built, only what happens at boot can be set. */
static struct value *settle_offline(struct call *call, const struct unit *unit, bool active)
{
    const char *name = call_cstring(call, "name");
    const struct value *enable = call_given(call, "enable");
    struct value *result = state_good(call, OFFLINE);

    if (active && file_exists(arena_printf(call->arena, "/etc/init.d/%s", name)))
        return state_failed(call, "systemd is not running, and Brine does not run /etc/init.d/%s itself",
                            name);
    if (!enable || !unit->exists || is_set_for_boot(unit, spells_true(enable)))
        return result;
    return settle_boot(call, unit, spells_true(enable), "offline", result);
}

static struct value *settle(struct call *call, bool active)
{
    const char *name = call_cstring(call, "name");
    const struct value *enable = call_given(call, "enable");
    struct unit unit;

    if (call_was_passed(call, "enabled"))
        return state_failed(
            call, "Service %s uses non-existent option \"enabled\".  Perhaps \"enable\" option was intended?",
            name);
    if (!unit_look(call, name, &unit))
        return NULL;
    if (!systemd_is_running())
        return settle_offline(call, &unit, active);
    if (!unit.exists && !unit.active)
        return missing(call, "started", active);
    if (unit.active == active) {
        struct value *result =
            state_good(call, "The service %s is already %s", name, active ? "running" : "dead");

        return !enable || is_set_for_boot(&unit, spells_true(enable))
                   ? result
                   : settle_boot(call, &unit, spells_true(enable), "in the desired state", result);
    }

    struct value *result = switch_over(call, &unit, active);

    if (!enable || !result || result_kind(result) != RESULT_GOOD)
        return result;
    return settle_boot(call, &unit, spells_true(enable), active ? "running" : "dead", result);
}

static struct value *service_running(struct call *call)
{
    return settle(call, true);
}

static struct value *service_dead(struct call *call)
{
    return settle(call, false);
}

static struct value *boot_state(struct call *call, bool enabled)
{
    struct unit unit;

    if (!unit_look(call, call_cstring(call, "name"), &unit))
        return NULL;
    if (!unit.exists)
        return missing(call, "enabled", enabled);
    return settle_boot(call, &unit, enabled, "in the desired state", state_good(call, "%s", ""));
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

    if (unit_is_masked(call->arena, name, runtime) == masked)
        return state_good(call, "Service %s %s already %s", name, masked ? "is" : "was", state);
    if (!call_is_dry(call) && !unit_set_masked(call, name, runtime, masked))
        return NULL;
    return state_change(
        state_changed(call, "Service %s %s %s", name, state_tense(call, "would be", "was"), state),
        runtime ? "runtime masked" : "masked",
        old_and_new(call->arena, value_bool(!masked), value_bool(masked)));
}

static struct value *service_masked(struct call *call)
{
    return mask_state(call, true);
}

static struct value *service_unmasked(struct call *call)
{
    return mask_state(call, false);
}

struct reaction {
    const char *verb;
    const char *participle;
};

static struct reaction reaction_for(const struct call *call, const struct unit *unit, bool runs)
{
    if (!runs)
        return (struct reaction){"stop", "stopped"};
    if (!unit->active)
        return (struct reaction){"start", "started"};
    if (!call_bool(call, "reload"))
        return (struct reaction){"restart", "restarted"};
    return call_bool(call, "force") ? (struct reaction){"force-reload", "forcefully reloaded"}
                                    : (struct reaction){"reload", "reloaded"};
}

static struct value *service_mod_watch(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *function = call_cstring(call, "sfun");
    bool runs = str_is(function, "running");
    struct unit unit;

    if (!runs && !str_is(function, "dead"))
        return state_failed(call, "Unable to trigger watch for service.%s", function);
    if (!systemd_is_running())
        return state_good(call, OFFLINE);
    if (!unit_look(call, name, &unit))
        return NULL;
    if (!runs && !unit.active)
        return state_good(call, "Service is already stopped");

    struct reaction reaction = reaction_for(call, &unit, runs);

    if (!call_is_dry(call)) {
        if (!unit_control(call, reaction.verb, name))
            return NULL;
        pause_for(call_number(call, "init_delay"));
    }
    return state_change(
        state_changed(call, "Service %s%s", state_tense(call, "is set to be ", ""), reaction.participle),
        name, value_bool(true));
}

/* With systemd, Salt too has no use for sig and full_restart. */
#define SERVICE                                                                                              \
    STATE_NAME, MAYBE_ANY("enable"), MAYBE_ANY("enabled"), OPTIONAL("init_delay", PARAM_NUMBER, "0"),        \
        SWITCH_OFF("reload"), SWITCH_OFF("force"), MAYBE_ANY("sig"), SWITCH_OFF("full_restart"),             \
        UNIT_OPTIONS, LACKING("beacon", "False")

static const struct param managing[] = {SERVICE, STRAY_KEYWORDS, {0}};
static const struct param masking[] = {STATE_NAME, SWITCH_OFF("runtime"), {0}};

static const struct function functions[] = {
    {"running", service_running, managing,
     "Start a service. A change in a watched state restarts it, or with reload reloads it."},
    {"dead", service_dead, managing, "Stop a service."},
    {"enabled", service_enabled, managing, "Have a service start at boot."},
    {"disabled", service_disabled, managing, "Keep a service from starting at boot."},
    {"masked", service_masked, masking, "Keep a service from being started at all."},
    {"unmasked", service_unmasked, masking, "Let a service be started again."},
    {"mod_watch", service_mod_watch,
     PARAMS(SERVICE, OPTIONAL("sfun", PARAM_CSTRING, "'running'"), KWARGS("kwargs")),
     "React to a change in a watched state."},
    {0},
};

const struct module state_service = {"service", functions};

/*
 * The interface of a service manager. Each file in managers/ implements it, for the functions, states and
 * beacon.
 */
#pragma once

#include "system/tool.h"

/* clang-format off */
/* The parameters of a function that starts, stops, enables or disables a service. */
#define SERVICE_CONTROL_OPTIONS                 \
    OPTIONAL("no_block", PARAM_ANY, "None"),    \
    OPTIONAL("unmask", PARAM_BOOL, "False"),    \
    OPTIONAL("unmask_runtime", PARAM_BOOL, "False")
/* clang-format on */

/* All zero is the default of each. */
struct service_options {
    const char *root;             /* of another system, whose files are meant; or NULL */
    const struct value *no_block; /* a boolean, or NULL to block unless the minion itself is stopped */
    bool unmask;
    bool unmask_runtime;
};

/* The machine's services, as one call sees them. Errors go to call->err. */
struct services {
    struct call *call;
    const struct service_manager *manager;
    struct service_options options;
};

struct service_status {
    const char *id; /* the manager's full name for it, and not an alias */
    bool exists;
    bool active;
    bool stopped;    /* not the opposite: it may be starting or stopping */
    bool restarting; /* it has failed, and waits for its next try */
};

/* Whether a service starts at boot. */
struct boot_setting {
    const char *state; /* the manager's word for it */
    bool enabled;      /* also if it starts without having been enabled, as a static unit does */
    bool can_enable;   /* enabling would change something, or fail */
    bool can_disable;
    bool is_indirect; /* it stands for other services, so disabling may leave it `enabled` */
};

enum service_action {
    SERVICE_START,
    SERVICE_STOP,
    SERVICE_RESTART,
    SERVICE_RELOAD,
    SERVICE_FORCE_RELOAD,
    SERVICE_ENABLE,
    SERVICE_DISABLE,
};

enum service_filter {
    SERVICES_ALL,
    SERVICES_ENABLED,
    SERVICES_DISABLED,
    SERVICES_STATIC,
    SERVICES_RUNNING,
};

struct service_manager {
    const char *name;
    const char *salt_module; /* Salt's module for it, as `providers` or a state's `provider` may name it */
    /* Whether it is this machine's, where no provider is named. */
    bool (*detect)(const struct call *call);
    /*
     * Whether it can start and stop services. In a chroot or an image it can only set what happens at boot.
     */
    bool (*is_live)(const struct services *services);

    /* It may use the state run's cache, and unless test=True have the manager read a changed definition. */
    bool (*status)(const struct services *services, const char *name, struct service_status *status);
    /* It uses no cache and changes nothing. It fails if the manager cannot tell. */
    bool (*is_active)(const struct services *services, const char *name, bool *active);
    bool (*boot_setting)(const struct services *services, const struct service_status *status,
                         struct boot_setting *setting);
    /* Without `wait` it may return before the service has got there. */
    bool (*control)(const struct services *services, enum service_action action, const char *name, bool wait);
    /* A sorted list of names. */
    struct value *(*list)(const struct services *services, enum service_filter filter);

    /* The rest may be NULL, where the manager has no such thing; the first two only together. */
    bool (*is_masked)(const struct services *services, const char *name, bool runtime);
    bool (*mask)(const struct services *services, const char *name, bool runtime, bool masked);
    /* A map of the service's properties. */
    struct value *(*show)(const struct services *services, const char *name);
    /* Has the manager read all definitions again. */
    bool (*reload)(const struct services *services);
};

/* With the manager that a provider names, or else the machine's; and the options that the function has. */
const struct services *services_open(struct call *call);

/* Whether service_control returns only once the service has got there. */
bool service_waits(const struct services *services, enum service_action action, const char *name);
/* It first lifts the masks that the options name. */
bool service_control(const struct services *services, enum service_action action, const char *name);

/* Under a manager without masks nothing is masked, and masking fails. */
bool service_is_masked(const struct services *services, const char *name, bool runtime);
bool service_set_masked(const struct services *services, const char *name, bool runtime, bool masked);

/* systemd's units, for the service functions and states. */
#pragma once

#include "system/tool.h"

/* What unit_control reads. With an argument `root`, all here is about the unit files beneath it. */
#define UNIT_OPTIONS                                                                                         \
    OPTIONAL("no_block", PARAM_ANY, "None"), OPTIONAL("unmask", PARAM_BOOL, "False"),                        \
        OPTIONAL("unmask_runtime", PARAM_BOOL, "False")

struct unit {
    const char *id; /* its full name, and not an alias */
    bool exists;
    bool active;
    bool stopped;    /* not the opposite: it may be starting or stopping */
    bool restarting; /* it has failed, and waits for its next try */
};

/* Whether units can be started and stopped. */
bool units_are_live(const struct call *call);
/* systemctl, with `root`. */
NEVER_NULL struct value *units_command(const struct call *call);

/* A state run asks about all of its services at once. */
bool unit_look(struct call *call, const char *name, struct unit *unit);
/* What `systemctl is-enabled` says; empty for a unit that has no file. */
const char *unit_file_state(struct call *call, const char *name);
/* Whether unit_control returns only once the unit has got there. */
bool unit_waits(const struct call *call, const char *verb, const char *name);
/* `verb` is one of systemctl's. */
bool unit_control(struct call *call, const char *verb, const char *name);

bool unit_is_masked(const struct call *call, const char *name, bool runtime);
bool unit_set_masked(struct call *call, const char *name, bool runtime, bool masked);

/* With ".service", unless it names its type. */
NEVER_NULL const char *unit_full_name(struct arena *arena, const char *name);
/* A map of properties for each unit in what `systemctl show` printed. */
NEVER_NULL struct value *units_parse(struct arena *arena, const char *shown);
bool units_reload(struct call *call);

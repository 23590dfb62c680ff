/* systemd's units, for the service functions and states. */
#pragma once

#include "modules/exec/admin/tool.h"

/* What unit_control reads. */
#define UNIT_OPTIONS MAYBE_ANY("no_block"), SWITCH_OFF("unmask"), SWITCH_OFF("unmask_runtime")

struct unit {
    bool exists;
    bool active;
    bool enabled;
    bool is_fixed; /* it is static or the like, and cannot be disabled */
};

/* A state run asks about all of its services at once. */
bool unit_look(struct call *call, const char *name, struct unit *unit);
/* `verb` is one of systemctl's. */
bool unit_control(struct call *call, const char *verb, const char *name);

bool unit_is_masked(struct arena *arena, const char *name, bool runtime);
bool unit_set_masked(struct call *call, const char *name, bool runtime, bool masked);

/* With ".service", unless it names its type. */
NEVER_NULL const char *unit_full_name(struct arena *arena, const char *name);
/* A map of properties for each unit in what `systemctl show` printed. */
NEVER_NULL struct value *units_parse(struct arena *arena, const char *shown);
bool units_reload(struct call *call);

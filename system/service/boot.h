/* Whether a unit starts at boot, by the states that systemctl(1) lists under is-enabled. */
#pragma once

#include "system/service/unit.h"

struct boot_setting {
    const char *state;
    bool enabled;    /* as is-enabled's status says, for which a static unit is enabled too */
    bool can_enable; /* `systemctl enable` would change something, or fail */
    bool can_disable;
};

bool boot_setting_read(struct call *call, const struct unit *unit, struct boot_setting *setting);

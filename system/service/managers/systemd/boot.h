/* Whether a unit starts at boot, by the states that systemctl(1) lists under is-enabled. */
#pragma once

#include "system/service/manager.h"

bool unit_boot_setting(const struct services *services, const struct service_status *unit,
                       struct boot_setting *setting);

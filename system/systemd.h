/* Whether systemd is the init system. Its units are managed by system/service/managers/systemd.c. */
#pragma once

#include "common/base/file.h"

/* The test of sd_booted(3). */
static inline bool systemd_is_running(void)
{
    return dir_exists("/run/systemd/system");
}

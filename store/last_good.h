/*
 * A minion's last good grains and pillar keys, for when their source starts to fail: maps in
 * cachedir/last_good.
 */
#pragma once

#include "common/config/config.h"

/* Empty if none was kept. */
NEVER_NULL struct value *last_good_read(struct arena *arena, const struct config *config, const char *name);
/* It is written only if it differs. A failure is logged. */
void last_good_keep(const struct config *config, const char *name, const struct value *data);

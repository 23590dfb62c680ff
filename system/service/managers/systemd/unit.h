/* Asking systemctl about units. A state run asks about all of its services at once. */
#pragma once

#include "system/service/manager.h"

/* With ".service", unless it names its type. */
NEVER_NULL const char *unit_full_name(struct arena *arena, const char *name);
/* systemctl, with the option `root`. */
NEVER_NULL struct value *units_command(const struct services *services);
/* A map of properties for each unit in what `systemctl show` printed. */
NEVER_NULL struct value *units_parse(struct arena *arena, const char *shown);
/* What `systemctl is-enabled` says; empty for a unit that has no file. */
const char *unit_file_state(const struct services *services, const char *name);
/* After a change, which the state run's cache does not show. */
void units_forget(const struct services *services);

/* For struct service_manager. */
bool units_are_live(const struct services *services);
bool unit_status(const struct services *services, const char *name, struct service_status *unit);
bool unit_is_masked(const struct services *services, const char *name, bool runtime);
bool units_reload(const struct services *services);

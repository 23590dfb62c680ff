/* The control socket, which brinectl speaks to. */
#pragma once

#include "supervisor/supervisor.h"

NEVER_NULL struct control *control_new(struct supervisor *supervisor);
void control_free(struct control *control);

/* `request` is NULL when a signal asked for it. */
void control_reload(struct control *control, struct ipc_request *request);
/* The slot has a running process again, or its process has failed: whoever asked for its restart is told. */
void control_slot_changed(struct worker_slot *slot);

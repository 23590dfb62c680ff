/*
 * Rendering a reactor's SLS files, and running the reactions. These functions may block, and log their own
 * failures.
 */
#pragma once

#include "common/registry/host.h"

/* The user of the runners that reactions start. Their events get no reaction, which would never end. */
#define REACTION_USER "Reactor"

/*
 * Renders `files`, a list of salt:// URLs and globs of paths, for one event. Returns a list of reactions:
 * {id, kind, fun, arguments}, and for a job also its other settings.
 */
NEVER_NULL struct value *reactions_render(struct host *host, const struct value *files, const char *tag,
                                          const struct value *data);

/* Publishing a job takes a moment. Any other reaction takes as long as its function does. */
bool reaction_is_brief(const struct value *reaction);
void reaction_run(struct host *host, const struct value *reaction);

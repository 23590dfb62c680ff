/* A handler's file server. */
#pragma once

#include "workers/request/slow.h"

struct files;

NEVER_NULL struct files *files_new(const struct config *config);
/* After `config` has changed in place. */
void files_reloaded(struct files *files);
void files_free(struct files *files);

/* The file server of the request's handler, which is made on first use. */
struct fileserver *files_server(const struct request *request, struct error *err);
/*
 * Has the git trees of a _pillar request checked out, so that its child in the pillars' task queue waits for
 * none. `done` is called at once if they are.
 */
void files_check_out_pillar(struct request *request, slow_done *done);

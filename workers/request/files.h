/* A handler's file server. */
#pragma once

#include "common/config/config.h"

struct files;

NEVER_NULL struct files *files_new(const struct config *config);
/* After `config` has changed in place. */
void files_reloaded(struct files *files);
void files_free(struct files *files);

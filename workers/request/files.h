/* A handler's file server. */
#pragma once

#include "common/config/config.h"

struct files;
struct request;

NEVER_NULL struct files *files_new(const struct config *config);
/* After `config` has changed in place. */
void files_reloaded(struct files *files);
void files_free(struct files *files);

/* That of the request's handler, which is made on first use. */
struct fileserver *files_server(const struct request *request, struct error *err);

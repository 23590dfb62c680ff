/* The option rest_cherrypy. */
#pragma once

#include "common/registry/call.h"

/* Read the result with call_cstring, call_bool and so on; settings.c has the names. */
struct call *api_settings(struct arena *arena, const struct config *config, struct error *err);

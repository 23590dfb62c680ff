/* The argument `template` of the module cmd. */
#pragma once

#include "common/registry/call.h"

/* Replaces `text` by its rendering, if the call asks for one. `context` may be NULL. */
bool template_apply(struct call *call, const char *name, const struct value *context, struct bytes *text);

/* Macros, and the bodies of call blocks. */
#pragma once

#include "render/jinja/scope.h"

/* A value to call, whose body sees `scope` as it is at the time of the call. */
struct value *macro_define(struct render *render, struct scope *scope, const struct node *node);

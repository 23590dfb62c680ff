/* This process's environment. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

NEVER_NULL struct value *environment_items(struct arena *arena);
/* Takes {name: text, or None to unset it}. */
bool environment_change(const struct value *changes, struct error *err);

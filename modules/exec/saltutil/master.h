/* The saltutil functions that work only where the master runs. */
#pragma once

#include "common/registry/module.h"

struct value *saltutil_runner(struct call *call);
struct value *saltutil_wheel(struct call *call);
struct value *saltutil_cmd(struct call *call);

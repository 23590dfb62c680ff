/* salt.wait_for_event. */
#pragma once

#include "common/registry/call.h"

struct value *salt_wait_for_event(struct call *call);

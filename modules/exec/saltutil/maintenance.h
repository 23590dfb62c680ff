/* The saltutil functions that clear the minion's cache and give up its keys. */
#pragma once

#include "common/registry/module.h"

struct value *saltutil_clear_cache(struct call *call);
struct value *saltutil_regen_keys(struct call *call);
struct value *saltutil_revoke_auth(struct call *call);

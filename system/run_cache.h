/*
 * A state run's cache of facts about the machine, valid until a state changes it. Outside a run nothing is
 * cached.
 */
#pragma once

#include "common/registry/call.h"

static inline struct value *run_cache_get(const struct call *call, const char *key)
{
    return map_get(call->host->run.cache, key);
}

static inline void run_cache_put(const struct call *call, const char *key, const struct value *fact)
{
    struct value *cache = call->host->run.cache;

    if (cache && fact)
        map_set(cache, key, value_copy(cache->arena, fact));
}

static inline void run_cache_remove(const struct call *call, const char *key)
{
    if (call->host->run.cache)
        map_remove(call->host->run.cache, key);
}

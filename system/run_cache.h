/* What a state run has learnt about the machine since a state last changed it. Other callers ask afresh. */
#pragma once

#include "common/registry/call.h"

static inline struct value *run_cache_get(const struct call *call, const char *key)
{
    return map_get(call->host->run.cache, key);
}

static inline void run_cache_put(const struct call *call, const char *key, const struct value *finding)
{
    struct value *cache = call->host->run.cache;

    if (cache && finding)
        map_set(cache, key, value_copy(cache->arena, finding));
}

static inline void run_cache_remove(const struct call *call, const char *key)
{
    if (call->host->run.cache)
        map_remove(call->host->run.cache, key);
}

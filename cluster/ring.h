/* Consistent hashing: which members own a job. */
#pragma once

#include "common/value/value.h"

enum {
    RING_VNODES = 150,
};

struct ring;

/* From a ring as the worker's view describes it: {nodes, replicas}. It lives in the arena. */
NEVER_NULL struct ring *ring_new(struct arena *arena, const struct value *description);
/* The ring over which `view` shards the job cache, or NULL if every member stores every job. */
struct ring *ring_of_jobs(struct arena *arena, const struct value *view);

/* The first `replicas` members clockwise from the key's hash. */
NEVER_NULL struct value *ring_owners(struct arena *arena, const struct ring *ring, struct bytes key);
/* Whether some key may have no owner but among that many members. */
bool ring_may_lose(const struct ring *ring, size_t members);
bool ring_is_owner(const struct ring *ring, struct bytes key, const struct value *member);

/* Requests to a master, for code that may block: a job, a command. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

struct uplink {
    struct value *(*request)(struct uplink *self, struct arena *arena, const struct value *load,
                             struct error *err);
    void (*free)(struct uplink *self);
};

/*
 * `load` is a map with `cmd` and that command's fields; the id, nonce and token are added on the way.
 * The result comes back checked and decrypted, for _pillar too.
 */
static inline struct value *uplink_request(struct uplink *uplink, struct arena *arena,
                                           const struct value *load, struct error *err)
{
    return uplink->request(uplink, arena, load, err);
}

static inline void uplink_free(struct uplink *uplink)
{
    if (uplink)
        uplink->free(uplink);
}

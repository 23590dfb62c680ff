/* Blocking requests from a minion to its master, for a job or brine-call: Salt's request channel. */
#pragma once

#include "common/config/config.h"

struct uplink {
    struct value *(*request)(struct uplink *self, struct arena *arena, const struct value *load,
                             struct error *err);
    void (*free)(struct uplink *self);
    /* Sends a request, and leaves its answer to uplink_finish. NULL if the uplink takes one at a time. */
    struct ipc_question *(*begin)(struct uplink *self, struct arena *arena, const struct value *load);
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

/* Takes what `begin` returned, even NULL, and the same load, which it may have to send again. */
struct value *uplink_finish(struct uplink *uplink, struct arena *arena, struct ipc_question *question,
                            const struct value *load, struct error *err);

#define UPLINK_WANTS_REASON "wants_reason"

/* For a request whose result is a list or a map. A Brine master that cannot serve it says why, in text. */
static inline struct value *uplink_ask(struct uplink *uplink, struct arena *arena, struct value *load,
                                       struct error *err)
{
    map_set(load, UPLINK_WANTS_REASON, value_bool(true));

    struct value *reply = uplink_request(uplink, arena, load, err);

    if (!value_is_string(reply) || !reply->text.len)
        return reply;
    error_format(err, "the master says: %s", reply->text.data);
    return NULL;
}

static inline void uplink_free(struct uplink *uplink)
{
    if (uplink)
        uplink->free(uplink);
}

/* Through the running minion's link, to the master of that name, or with NULL to any that is connected. */
NEVER_NULL struct uplink *uplink_through_minion(const struct config *config, const char *master);

/* Whether a running minion has a master to offer. */
bool uplink_minion_is_connected(const struct config *config);

/* Signs in by itself, to the first of the configured masters that accepts it. */
struct uplink *uplink_direct(const struct config *config, const struct value *autosign_grains,
                             struct error *err);

/* The timeout for a request with this load. */
double uplink_timeout(const struct config *config, const struct value *load);

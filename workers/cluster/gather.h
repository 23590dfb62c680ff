/* Calls to several members at once, with their outcomes gathered in one map. */
#pragma once

#include "workers/cluster/cluster.h"

struct gather;

/* `answers` is {name: {result} or {error, code?}}, in the order of the calls. It lasts only for this call. */
typedef void gather_done(void *context, const struct value *answers);

NEVER_NULL struct gather *gather_new(struct cluster *cluster, gather_done *done, void *context);
/* With no `ipc`, the outcome is that the member cannot be reached. */
void gather_call(struct gather *gather, const char *name, struct ipc *ipc, const char *op,
                 const struct value *body);
void gather_call_members(struct gather *gather, const char *op, const struct value *body);
/* Adds `size` to `total` until the last call has ended, which may be long after the timeout. */
void gather_charge(struct gather *gather, size_t *total, size_t size);
/* `done` is called once, perhaps before this returns. The gather frees itself. */
void gather_wait(struct gather *gather, double timeout);

/* Tells each other member that can be reached, and wants no answer. */
void tell_members(struct cluster *cluster, const char *op, const struct value *body);

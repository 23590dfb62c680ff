/*
 * Requests from schedule.* and beacons.* to the minion's scheduler worker. The calling module decides which
 * entries are meant.
 */
#pragma once

#include "common/registry/module.h"

/* `name` may be NULL. */
struct value *scheduler_ask(struct call *call, const char *op, const char *name);
/* {all, pillar, own, saved}: the entries by where they come from. */
struct value *scheduler_describe(struct call *call);
/* None deletes. It reads the call's `test` and `persist`; with `test`, the entry is only checked. */
bool scheduler_put(struct call *call, const char *name, const struct value *entry);
/*
 * A copy of an entry, which the caller may change. It fails if the entry is missing or comes from the
 * pillar.
 */
struct value *scheduler_own_entry(struct call *call, const char *name);

/* {result, comment}. */
struct value *scheduler_result(struct call *call, bool result, const char *format, ...) PRINTF_LIKE(3, 4);
/* {key: entries} as YAML. */
struct value *scheduler_yaml(struct call *call, const char *key, const struct value *entries);

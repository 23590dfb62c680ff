/* The writes that other processes can ask of the store. transport/rpc/store.h has their messages. */
#pragma once

#include "store/database.h"

/* clang-format off */
#define CHANGES(X) \
    X(save_job) X(save_return) X(import_jobs) X(drop_jobs) \
    X(admit_minion) X(start_minion) \
    X(save_minion) X(keep_minions) X(clear_minions) X(change_mine) X(save_resources) X(import_minions)
/* clang-format on */

/* `op` is one of CHANGES. Returns the reply. After a rollback, the change can be applied again. */
const struct value *change_apply(struct database *database, const char *op, const struct value *body,
                                 struct arena *arena, struct error *err);

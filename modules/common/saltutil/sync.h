/* saltutil's sync functions, for the minion and, as runners, for the master. */
#pragma once

#include "common/registry/module.h"

/* The row's `data` names the kind of module; without one, all are fetched. */
struct value *saltutil_sync(struct call *call);
struct value *saltutil_sync_on_master(struct call *call);
struct value *saltutil_refresh_modules(struct call *call);

/* clang-format off */
#define SYNC_ROW(kind, run, params) \
    {"sync_" kind, run, params, "Fetch the files in _" kind ", and list those that changed.", .data = (kind)}
#define SYNC_ROWS(run, params)                                                                  \
    {"sync_all", run, params, "Fetch every kind of custom module, and list those that changed."}, \
    SYNC_ROW("engines", run, params),                                                           \
    SYNC_ROW("grains", run, params),                                                            \
    SYNC_ROW("modules", run, params),                                                           \
    SYNC_ROW("pillar", run, params),                                                            \
    SYNC_ROW("renderers", run, params),                                                         \
    SYNC_ROW("returners", run, params),                                                         \
    SYNC_ROW("states", run, params),                                                            \
    SYNC_ROW("tops", run, params),                                                              \
    SYNC_ROW("utils", run, params)
#define SYNC_LISTS OPTIONAL("extmod_whitelist", PARAM_ANY, "None"), OPTIONAL("extmod_blacklist", PARAM_ANY, "None")
/* clang-format on */

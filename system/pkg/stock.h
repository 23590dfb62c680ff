/* The machine's packages, as one call sees and changes them. A state run asks the manager once. */
#pragma once

#include "system/pkg/manager.h"

struct stock {
    struct call *call;
    const struct package_manager *manager;
    const struct value *installed; /* {name: [version]}, the oldest first */
    const struct value *removed;
    const struct value *to_purge;         /* installed, and marked for purging */
    const struct value *installed_before; /* as they were when it was opened */
    const struct value *removed_before;
};

struct stock *stock_open(struct call *call);
/* Looks again after an attempt at a change. Returns `succeeded`, and keeps that attempt's error. */
bool stock_recount(struct stock *stock, bool succeeded);
/* {name: {old, new}} since it was opened. */
NEVER_NULL struct value *stock_changes(const struct stock *stock);
NEVER_NULL struct value *stock_removal_changes(const struct stock *stock, bool purged);

/* The installed versions with commas between them; empty if there is none. */
NEVER_NULL const char *stock_version(const struct stock *stock, const char *name);
/* What an upgrade would install; empty if nothing newer is offered. */
NEVER_NULL const char *stock_newer(const struct stock *stock, const struct value *candidates,
                                   const char *name);
/* As the manager's, but they take no names too. */
struct value *stock_candidates(const struct stock *stock, const struct value *names);
struct value *stock_versions(const struct stock *stock, const struct value *names, bool by_repo);

/* A list of names. */
const struct value *stock_holds(const struct stock *stock);
/* The name by which a hold on that package goes. */
NEVER_NULL const char *stock_hold_name(const struct stock *stock, const char *name);
bool stock_set_held(const struct stock *stock, const char *name, bool held);
/* Holds or releases it, unless the run is dry. Returns what pkg.hold says of one package. */
struct value *stock_settle_hold(const struct stock *stock, const char *name, bool held);

/* Fetches the repositories' lists. */
struct value *stock_refresh(struct call *call, const struct package_manager *manager);
/* By the argument `refresh`, in which None stands for once in a run. */
bool stock_refresh_if_due(const struct stock *stock);
/* After the repositories have changed. */
void stock_make_refresh_due(const struct call *call);

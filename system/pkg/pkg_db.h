/* The machine's packages, as one call sees and changes them. A state run asks the manager once. */
#pragma once

#include "system/pkg/manager.h"

struct pkg_db {
    struct call *call;
    const struct package_manager *manager;
    struct pkg_options options;
    const struct value *installed; /* {name: [version]}, the oldest first */
    const struct value *removed;
    const struct value *to_purge;         /* installed, and marked for purging */
    const struct value *installed_before; /* as they were when it was opened */
    const struct value *removed_before;
};

struct pkg_db *pkg_db_open(struct call *call);
/* Looks again after an attempt at a change. Returns `succeeded`, and keeps that attempt's error. */
bool pkg_db_reread(struct pkg_db *db, bool succeeded);
/* {name: {old, new}} since it was opened. */
NEVER_NULL struct value *pkg_db_changes(const struct pkg_db *db);
NEVER_NULL struct value *pkg_db_removal_changes(const struct pkg_db *db, bool purged);

/* The installed versions with commas between them; empty if there is none. */
NEVER_NULL const char *pkg_db_version(const struct pkg_db *db, const char *name);
/* What an upgrade would install; empty if nothing newer is offered. */
NEVER_NULL const char *pkg_db_newer(const struct pkg_db *db, const struct value *candidates,
                                    const char *name);
/* As the manager's functions, but `names` may be empty. */
struct value *pkg_db_candidates(const struct pkg_db *db, const struct value *names);
struct value *pkg_db_versions(const struct pkg_db *db, const struct value *names, bool by_repo);

/* A list of names. */
const struct value *pkg_db_holds(const struct pkg_db *db);
/* The name by which a hold on that package goes. */
NEVER_NULL const char *pkg_db_hold_name(const struct pkg_db *db, const char *name);
bool pkg_db_set_held(const struct pkg_db *db, const char *name, bool held);
/* Holds or releases the package, unless test=True. Returns what pkg.hold says of one package. */
struct value *pkg_db_ensure_hold(const struct pkg_db *db, const char *name, bool held);

/* Fetches the repositories' lists. */
struct value *pkg_db_refresh(struct call *call, const struct package_manager *manager);
/* By the argument `refresh`, in which None stands for once in a run. */
bool pkg_db_refresh_if_due(const struct pkg_db *db);
/* After the repositories have changed. */
void pkg_db_make_refresh_due(const struct call *call);

/* pkg.info_installed and pkg.verify: details of installed packages, from the manager's database. */
#pragma once

#include "system/pkg/pkg_db.h"

/* `pkg_list_attributes` is pkg.list_pkgs with `attr`. */
struct value *pkg_info_installed(struct call *call);
struct value *pkg_verify(struct call *call);
struct value *pkg_list_attributes(const struct pkg_db *db);

/* {path: {mismatch or missing, type}}. `options` is a map that may have ignore_types and verify_options. */
struct value *pkg_altered_files(const struct pkg_db *db, const struct value *names,
                                const struct value *options);

/* The packages and versions that a call names, and installing or removing them. */
#pragma once

#include "system/pkg/pkg_db.h"

/* clang-format off */
/* A function that reads specs has `name`, `pkgs` and these. */
#define PKG_SPEC_OPTIONS                                    \
    OPTIONAL("version", PARAM_CSTRING, "None"),             \
    OPTIONAL("normalize", PARAM_BOOL, "True"),              \
    OPTIONAL("ignore_epoch", PARAM_ANY, "None")
/* A function that takes package files has these too. */
#define PKG_SOURCE_OPTIONS                                  \
    OPTIONAL("sources", PARAM_LIST, "None"),                \
    OPTIONAL("verify_ssl", PARAM_BOOL, "True")
/* clang-format on */

struct pkg_spec {
    const char *name;
    const char *conditions; /* on its version; NULL for any */
    const char *file;       /* a package file to install it from, or NULL */
    const char *version;    /* the one to install, once that is known */
};

struct pkg_specs {
    struct pkg_spec *items;
    size_t count;
    struct version_rules rules;
};

/* From `sources`, which may be NULL and whose files are fetched; or else from `pkgs`; or else from `name`. */
struct pkg_specs *pkg_specs_read(const struct pkg_db *db, const struct value *sources);
/* An empty list, with room for as many specs as `all` has. */
NEVER_NULL struct pkg_specs *pkg_specs_none_of(struct arena *arena, const struct pkg_specs *all);
NEVER_NULL struct value *pkg_specs_names(struct arena *arena, const struct pkg_specs *specs);
bool pkg_specs_have_conditions(const struct pkg_specs *specs);
/* The specs that the installed packages meet, or with `met` false the others. */
NEVER_NULL struct pkg_specs *pkg_specs_select(const struct pkg_db *db, const struct pkg_specs *specs,
                                              bool met);

/* Turns the condition "latest" into a version. */
bool pkg_specs_resolve_latest(const struct pkg_db *db, struct pkg_specs *specs);
/* Gives each spec the newest available version that would meet it, if there is one. */
bool pkg_specs_choose_versions(const struct pkg_db *db, struct pkg_specs *specs);
/* With `again`, specs that are already met are reinstalled. */
bool pkg_specs_install(struct pkg_db *db, struct pkg_specs *specs, bool again);

/* The sorted names of the packages that have something to remove. A spec's name may be a glob. */
NEVER_NULL struct value *pkg_specs_removable(const struct pkg_db *db, const struct pkg_specs *specs,
                                             bool purge);
bool pkg_specs_remove(struct pkg_db *db, const struct pkg_specs *specs, bool purge);

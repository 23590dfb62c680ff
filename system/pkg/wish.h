/* The packages that a call names, and installing or removing them. */
#pragma once

#include "system/pkg/stock.h"

/* clang-format off */
/* A function that reads wishes has `name`, `pkgs` and these. */
#define PKG_WISH_OPTIONS                                    \
    OPTIONAL("version", PARAM_CSTRING, "None"),             \
    OPTIONAL("normalize", PARAM_BOOL, "True"),              \
    OPTIONAL("ignore_epoch", PARAM_ANY, "None")
/* One that takes package files has these too. */
#define PKG_SOURCE_OPTIONS                                  \
    OPTIONAL("sources", PARAM_LIST, "None"),                \
    OPTIONAL("verify_ssl", PARAM_BOOL, "True")
/* clang-format on */

struct wish {
    const char *name;
    const char *conditions; /* on its version; NULL for any */
    const char *file;       /* a package file to install it from, or NULL */
    const char *version;    /* the one to install, once that is known */
};

struct wishes {
    struct wish *items;
    size_t count;
    struct version_rules rules;
};

/* From `sources`, which may be NULL and whose files are fetched; or else from `pkgs`; or else from `name`. */
struct wishes *wishes_read(const struct stock *stock, const struct value *sources);
/* With room for as many as `all` has. */
NEVER_NULL struct wishes *wishes_none_of(struct arena *arena, const struct wishes *all);
NEVER_NULL struct value *wishes_names(struct arena *arena, const struct wishes *wishes);
bool wishes_have_conditions(const struct wishes *wishes);
/* Those that are met, or those that are not. */
NEVER_NULL struct wishes *wishes_select(const struct stock *stock, const struct wishes *wishes, bool met);

/* Turns the condition "latest" into a version. */
bool wishes_resolve_latest(const struct stock *stock, struct wishes *wishes);
/* Gives each the newest version on offer that would meet it, if there is one. */
bool wishes_choose_versions(const struct stock *stock, struct wishes *wishes);
/* With `again`, those that are met are installed once more. */
bool wishes_install(struct stock *stock, struct wishes *wishes, bool again);

/* The sorted names of the packages that there is something to remove of. A wish's name may be a glob. */
NEVER_NULL struct value *wishes_removable(const struct stock *stock, const struct wishes *wishes, bool purge);
bool wishes_remove(struct stock *stock, const struct wishes *wishes, bool purge);

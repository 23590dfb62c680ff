/* The arguments of the pkg functions and states that a package manager acts on. */
#pragma once

#include "common/registry/module.h"

/* clang-format off */
/* A function that consults the repositories has these parameters. */
#define PKG_REPO_OPTIONS                                    \
    OPTIONAL("fromrepo", PARAM_CSTRING, "None"),            \
    OPTIONAL("enablerepo", PARAM_ANY, "None"),              \
    OPTIONAL("disablerepo", PARAM_ANY, "None"),             \
    OPTIONAL("disableexcludes", PARAM_CSTRING, "None"),     \
    OPTIONAL("setopt", PARAM_ANY, "None"),                  \
    OPTIONAL("cache_valid_time", PARAM_NUMBER, "0"),        \
    OPTIONAL("repo", PARAM_CSTRING, "None")
/* A function that chooses upgrades has these too, which only dnf acts on. */
#define PKG_UPGRADE_FILTERS                                 \
    OPTIONAL("exclude", PARAM_ANY, "None"),                 \
    OPTIONAL("advisory", PARAM_ANY, "None"),                \
    OPTIONAL("security", PARAM_BOOL, "False"),              \
    OPTIONAL("bugfix", PARAM_BOOL, "False"),                \
    OPTIONAL("obsoletes", PARAM_BOOL, "True")
/* A function that upgrades all packages has these. */
#define PKG_UPGRADE_OPTIONS                                 \
    PKG_INSTALL_OPTIONS,                                    \
    PKG_UPGRADE_FILTERS,                                    \
    OPTIONAL("minimal", PARAM_BOOL, "False"),               \
    OPTIONAL("allow_downgrades", PARAM_BOOL, "False")
/* A function that installs or upgrades has these. */
#define PKG_INSTALL_OPTIONS                                 \
    PKG_REPO_OPTIONS,                                       \
    OPTIONAL("skip_verify", PARAM_BOOL, "False"),           \
    OPTIONAL("install_recommends", PARAM_ANY, "None"),      \
    OPTIONAL("only_upgrade", PARAM_BOOL, "False"),          \
    OPTIONAL("force_conf_new", PARAM_BOOL, "False"),        \
    OPTIONAL("force_yes", PARAM_BOOL, "False"),             \
    OPTIONAL("downloadonly", PARAM_BOOL, "False"),          \
    OPTIONAL("update_holds", PARAM_BOOL, "False"),          \
    OPTIONAL("download_only", PARAM_BOOL, "False"),         \
    OPTIONAL("allowerasing", PARAM_ANY, "None"),            \
    OPTIONAL("nobest", PARAM_BOOL, "False"),                \
    SECRET("env", PARAM_MAP, "{}"),                         \
    OPTIONAL("debconf", PARAM_CSTRING, "None")
/* clang-format on */

/* All zero is the default of each. A NULL list is an empty one. */
struct pkg_options {
    /* PKG_REPO_OPTIONS */
    const char *fromrepo;
    const struct value *enablerepo; /* these four are lists */
    const struct value *disablerepo;
    const struct value *disableexcludes;
    const struct value *setopt;
    double cache_valid_time;
    bool failhard; /* a refresh fails if any repository does */

    /* PKG_UPGRADE_FILTERS and PKG_UPGRADE_OPTIONS */
    const struct value *exclude; /* these two are lists */
    const struct value *advisory;
    bool security;
    bool bugfix;
    bool no_obsoletes;
    bool minimal;
    bool allow_downgrades;

    /* PKG_INSTALL_OPTIONS */
    const struct value *install_recommends; /* these two are NULL for the manager's own default */
    const struct value *allowerasing;
    bool skip_verify;
    bool only_upgrade;
    bool force_conf_new;
    bool force_yes;
    bool download_only;
    bool update_holds;
    bool nobest;
    const struct value *env; /* a map */
    const char *debconf;     /* the URL of a file of answers */
};

/* From whichever of those parameters the function has. */
struct pkg_options pkg_options_read(const struct call *call);

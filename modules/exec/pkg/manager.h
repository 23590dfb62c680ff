/* What apt and dnf each provide. All else about packages is written once, above this. */
#pragma once

#include "modules/exec/admin/tool.h"
#include "modules/exec/pkg/version.h"

/* clang-format off */
/* A function that consults the repositories has these parameters. */
#define PKG_REPO_OPTIONS                                    \
    OPTIONAL("fromrepo", PARAM_CSTRING, "None"),            \
    OPTIONAL("enablerepo", PARAM_ANY, "None"),              \
    OPTIONAL("disablerepo", PARAM_ANY, "None"),             \
    OPTIONAL("disableexcludes", PARAM_CSTRING, "None"),     \
    OPTIONAL("setopt", PARAM_ANY, "None"),                  \
    OPTIONAL("cache_valid_time", PARAM_NUMBER, "0"),        \
    LACKING("repo", "None")
/* One that installs or upgrades has these. */
#define PKG_INSTALL_OPTIONS                                 \
    PKG_REPO_OPTIONS,                                       \
    OPTIONAL("skip_verify", PARAM_BOOL, "False"),           \
    OPTIONAL("install_recommends", PARAM_ANY, "None"),      \
    OPTIONAL("only_upgrade", PARAM_BOOL, "False"),          \
    OPTIONAL("force_conf_new", PARAM_BOOL, "False"),        \
    OPTIONAL("force_yes", PARAM_BOOL, "False"),             \
    OPTIONAL("downloadonly", PARAM_BOOL, "False"),          \
    OPTIONAL("update_holds", PARAM_BOOL, "False"),          \
    OPTIONAL("allowerasing", PARAM_BOOL, "False"),          \
    OPTIONAL("nobest", PARAM_BOOL, "False"),                \
    SECRET("env", PARAM_MAP, "{}"),                         \
    LACKING("debconf", "None")
/* clang-format on */

struct package_manager {
    version_order *order;
    char architecture_mark;
    const char *any_architecture;
    bool splits_purges; /* a purge's changes tell removed packages from installed ones, as with Salt's apt */
    bool lifts_holds;   /* a named package is installed though it is held, even without update_holds */

    /* {installed, removed}, each {name: [version]}. Of a removed package, something is left. */
    struct value *(*take_stock)(struct call *call);
    /* A list of names. */
    struct value *(*holds)(struct call *call);
    /* {name: {candidate, versions}}, for those of the names that it knows. */
    struct value *(*offers)(struct call *call, const struct value *names);
    /* {name: version} */
    struct value *(*upgrades)(struct call *call, bool whole_distribution);
    /* What pkg.refresh_db returns. */
    struct value *(*refresh)(struct call *call);

    /* The word by which `install` and `remove` take one version of a package. */
    const char *(*pin)(struct call *call, const char *name, const char *version);
    bool (*install)(struct call *call, const struct value *targets, bool again);
    bool (*remove)(struct call *call, const struct value *targets, bool purge);
    bool (*autoremove)(struct call *call, bool purge);
    /* Of all packages, if `names` is empty. */
    bool (*upgrade)(struct call *call, const struct value *names, bool whole_distribution);
    bool (*set_held)(struct call *call, const char *name, bool held);

    const char *file_suffix;
    const char *(*file_version)(struct call *call, const char *path);
    /* Empty if no package has the file. */
    const char *(*owner)(struct call *call, const char *path);
    struct value *(*files)(struct call *call, const struct value *names);
};

extern const struct package_manager apt_manager;
extern const struct package_manager dnf_manager;

/* By the grain os_family. */
const struct package_manager *manager_find(struct call *call);
/* The name bears the architecture only if that is foreign. */
const char *manager_qualify(const struct package_manager *manager, const struct call *call, const char *name,
                            const char *architecture);
/* The name without its architecture, if that is the machine's own. */
const char *manager_normalize(const struct package_manager *manager, const struct call *call,
                              const char *name);
/* Adds to a list that is kept in order, the oldest first. */
void manager_add_version(const struct package_manager *manager, struct value *versions, const char *version);

/* What apt and dnf each provide. All else about packages is written once, above this. */
#pragma once

#include "system/pkg/version.h"
#include "system/tool.h"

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
/* One that chooses upgrades has these too, which only dnf acts on. */
#define PKG_UPGRADE_FILTERS                                 \
    OPTIONAL("exclude", PARAM_ANY, "None"),                 \
    OPTIONAL("advisory", PARAM_ANY, "None"),                \
    OPTIONAL("security", PARAM_BOOL, "False"),              \
    OPTIONAL("bugfix", PARAM_BOOL, "False"),                \
    OPTIONAL("obsoletes", PARAM_BOOL, "True")
/* One that upgrades all has these. */
#define PKG_UPGRADE_OPTIONS                                 \
    PKG_INSTALL_OPTIONS,                                    \
    PKG_UPGRADE_FILTERS,                                    \
    OPTIONAL("minimal", PARAM_BOOL, "False"),               \
    OPTIONAL("allow_downgrades", PARAM_BOOL, "False")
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
    OPTIONAL("download_only", PARAM_BOOL, "False"),         \
    OPTIONAL("allowerasing", PARAM_ANY, "None"),            \
    OPTIONAL("nobest", PARAM_BOOL, "False"),                \
    SECRET("env", PARAM_MAP, "{}"),                         \
    OPTIONAL("debconf", PARAM_CSTRING, "None")
/* clang-format on */

/* A fact about an installed package: Salt's name for it, and the manager's query for it. */
struct package_field {
    const char *name;
    const char *format;
};

struct package_manager {
    version_order *order;
    char architecture_mark;
    const char *any_architecture;
    const char *unheld; /* in a hold's changes, the opposite of "hold" */
    bool splits_purges; /* a purge's changes tell removed packages from installed ones, as with Salt's apt */
    bool lifts_holds;   /* a named package is installed though it is held, even without update_holds */
    bool bare_name_is_any; /* a name without an architecture stands for any, and a hold is for all */

    /* {installed, removed, to_purge}, each {name: [version]}. Of a removed package, something is left. */
    struct value *(*read_db)(struct call *call);
    /* {name: the hold, as the manager writes it} */
    struct value *(*holds)(struct call *call);
    /* {name: the version that it would choose}, which may leave out what is installed at that version. */
    struct value *(*candidates)(struct call *call, const struct value *names);
    /* {name: [version]}, of all that are on offer. With `by_repo`, dnf's has one such map for each. */
    struct value *(*versions)(struct call *call, const struct value *names, bool by_repo);
    /* {name: version} */
    struct value *(*upgrades)(struct call *call, bool whole_distribution);
    /* What pkg.refresh_db returns. */
    struct value *(*refresh)(struct call *call);

    /* The word by which `install` and `remove` take one version of a package. */
    const char *(*pin)(struct call *call, const char *name, const char *version);
    bool (*install)(struct call *call, const struct value *targets, bool again);
    bool (*remove)(struct call *call, const struct value *targets, bool purge);
    /* The names of those that `autoremove` would remove. */
    struct value *(*unneeded)(struct call *call);
    bool (*autoremove)(struct call *call, bool purge);
    /* Of all packages, if `names` is empty. */
    bool (*upgrade)(struct call *call, const struct value *names, bool whole_distribution);
    bool (*set_held)(struct call *call, const char *name, bool held);

    const char *file_suffix;
    const char *(*file_version)(struct call *call, const char *path);
    /* Empty if no package has the file. */
    const char *(*owner)(struct call *call, const char *path);
    struct value *(*files)(struct call *call, const struct value *names);
    /* A map for each of these installed packages, or of all if there are no names. */
    struct value *(*describe)(struct call *call, const struct value *names);
    /* The command to which a name is added to list its altered files, in the format of rpm --verify. */
    const char *verify_command;
};

extern const struct package_manager apt_manager;
extern const struct package_manager dnf_manager;

/* By the grain os_family. As in Salt, with apt no later command of this process asks questions. */
const struct package_manager *manager_find(struct call *call);
/* The name bears the architecture only if that is foreign. */
const char *manager_qualify(const struct package_manager *manager, const struct call *call, const char *name,
                            const char *architecture);
/* The name without its architecture, if that is the machine's own. */
const char *manager_normalize(const struct package_manager *manager, const struct call *call,
                              const char *name);
/* The name without any architecture that it bears. */
const char *manager_bare_name(const struct package_manager *manager, struct arena *arena, const char *name);
/* The argument `fromrepo`, or its older name. NULL for none. */
const char *manager_chosen_repo(const struct call *call);
/* A format with all these fields, which end with one that has no name; and a map for each package from it. */
NEVER_NULL const char *manager_fields_format(struct arena *arena, const struct package_field *fields);
NEVER_NULL struct value *manager_fields_read(struct arena *arena, const struct package_field *fields,
                                             struct bytes printed);
/* Adds to a list that is kept in order, the oldest first. */
void manager_add_version(const struct package_manager *manager, struct value *versions, const char *version);

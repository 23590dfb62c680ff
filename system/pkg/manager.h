/*
 * The interface of a package manager. Each file in managers/ implements it; the rest of system/pkg/ serves
 * them all.
 */
#pragma once

#include "system/pkg/options.h"
#include "system/pkg/version.h"
#include "system/tool.h"

/* A fact about an installed package: Salt's name for it, and the manager's query for it. */
struct pkg_field {
    const char *name;
    const char *format;
};

struct repo_backend;

/*
 * Only `name`, `detect`, `order` and `read_db` must be set. An operation that returns a pointer fails with
 * NULL, and each leaves its error in call->err.
 */
struct package_manager {
    const char *name;
    const char *salt_module; /* Salt's module for it, as `providers` or a state's `provider` may name it */
    /* Whether it is this machine's, where no provider is named. */
    bool (*detect)(const struct host *host);
    /* NAME=VALUE, for all later commands of the process; it ends with NULL. Or NULL. */
    const char *const *environment;
    const struct repo_backend *repos; /* NULL if Brine cannot manage its repositories */

    version_order *order;
    char architecture_mark; /* between a name and its architecture; or 0 */
    const char *any_architecture;
    const char *unheld; /* in a hold's changes, the opposite of "hold" */
    bool splits_purges; /* a purge's changes tell removed packages from installed ones, as with Salt's apt */
    bool lifts_holds;   /* a named package is installed though it is held, even without update_holds */
    bool lists_attributes; /* pkg.list_pkgs acts on `attr` */
    bool bare_name_is_any; /* a name without an architecture stands for any, and a hold is for all */

    /* {installed, removed?, to_purge?}, each {name: [version]}. A removed package has left files behind. */
    struct value *(*read_db)(struct call *call);
    /* {name: the hold, as the manager writes it}. Without this operation, nothing is held. */
    struct value *(*holds)(struct call *call);
    /* {name: the version that it would choose}, which may leave out what is installed at that version. */
    struct value *(*candidates)(struct call *call, const struct pkg_options *options,
                                const struct value *names);
    /* {name: [version]}, of all that are available. With `by_repo`, dnf's has one such map for each. */
    struct value *(*versions)(struct call *call, const struct pkg_options *options, const struct value *names,
                              bool by_repo);
    /* {name: version} */
    struct value *(*upgrades)(struct call *call, const struct pkg_options *options, bool whole_distribution);
    /* The result of pkg.refresh_db. Without this operation, there is nothing to refresh. */
    struct value *(*refresh)(struct call *call, const struct pkg_options *options);

    /* The word by which `install` and `remove` take one version of a package. */
    const char *(*pin)(struct call *call, const char *name, const char *version);
    bool (*install)(struct call *call, const struct pkg_options *options, const struct value *targets,
                    bool again);
    bool (*remove)(struct call *call, const struct value *targets, bool purge);
    /* The names of the packages that `autoremove` would remove. */
    struct value *(*unneeded)(struct call *call);
    bool (*autoremove)(struct call *call, bool purge);
    /* Of all packages, if `names` is empty. */
    bool (*upgrade)(struct call *call, const struct pkg_options *options, const struct value *names,
                    bool whole_distribution);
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

/* Whether the manager has that member. If not, call->err says so. */
#define PKG_MANAGER_HAS(manager, call, member)                                                               \
    ((manager)->member ||                                                                                    \
     error_set((call)->err, "the package manager %s has no operation %s", (manager)->name, #member))
/* Calls an operation that the manager may lack, with `call` and the further arguments. */
#define PKG_MANAGER_CALL(manager, operation, call, ...)                                                      \
    (PKG_MANAGER_HAS(manager, call, operation) ? (manager)->operation(call, ##__VA_ARGS__) : 0)

/* The manager that a provider names, or else the machine's. It sets that manager's `environment`. */
const struct package_manager *pkg_manager_find(struct call *call);
/* The name bears the architecture only if that is foreign. */
const char *pkg_manager_qualify(const struct package_manager *manager, const struct call *call,
                                const char *name, const char *architecture);
/* The name without its architecture, if that is the machine's own. */
const char *pkg_manager_normalize(const struct package_manager *manager, const struct call *call,
                                  const char *name);
/* The name without any architecture that it bears. */
const char *pkg_manager_bare_name(const struct package_manager *manager, struct arena *arena,
                                  const char *name);
/* A format with all these fields, which end with one that has no name; and a map for each package from it. */
NEVER_NULL const char *pkg_fields_format(struct arena *arena, const struct pkg_field *fields);
NEVER_NULL struct value *pkg_fields_read(struct arena *arena, const struct pkg_field *fields,
                                         struct bytes printed);
/* Adds to a list that is kept in order, the oldest first. */
void pkg_manager_add_version(const struct package_manager *manager, struct value *versions,
                             const char *version);

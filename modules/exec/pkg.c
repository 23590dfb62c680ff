/* The execution module pkg: packages, through the machine's package manager. */
#include "common/base/file.h"
#include "system/pkg/info.h"
#include "system/pkg/pkg_spec.h"
#include "system/pkg/repo.h"

/* For one name its answer, and otherwise the map of all. */
static struct value *by_name(struct value *answers)
{
    if (answers->count > 1)
        return answers;
    return answers->count ? answers->entries[0].value : value_text(answers->arena, "");
}

static struct value *pkg_list_pkgs(struct call *call)
{
    const struct pkg_db *db = pkg_db_open(call);

    if (!db)
        return NULL;
    if (call_bool(call, "attr") && db->manager->lists_attributes)
        return pkg_list_attributes(db);

    struct value *packages = value_copy(call->arena, call_bool(call, "removed")         ? db->removed
                                                     : call_bool(call, "purge_desired") ? db->to_purge
                                                                                        : db->installed);

    for (size_t i = 0; !call_bool(call, "versions_as_list") && i < packages->count; i++)
        packages->entries[i].value = value_text(call->arena, strlist_join(packages->entries[i].value, ","));
    return map_sorted(call->arena, packages);
}

static struct value *pkg_version(struct call *call)
{
    const struct value *names = call_value(call, "names");
    const struct pkg_db *db = pkg_db_open(call);
    struct value *versions = value_map(call->arena);
    bool has_globs = false;

    if (!db)
        return NULL;
    for (size_t i = 0; i < names->count; i++) {
        struct pkg_spec spec = {strlist_at(names, i)};
        bool is_glob = strchr(spec.name, '*');
        const struct value *matches = is_glob ? pkg_specs_removable(db, &(struct pkg_specs){&spec, 1}, false)
                                              : STRLIST(call->arena, spec.name);

        has_globs |= is_glob;
        for (size_t j = 0; j < matches->count; j++)
            map_set_text(versions, strlist_at(matches, j), pkg_db_version(db, strlist_at(matches, j)));
    }
    return has_globs ? versions : by_name(versions);
}

static struct value *pkg_version_cmp(struct call *call)
{
    const struct package_manager *manager = pkg_manager_find(call);
    const char *left = call_cstring(call, "pkg1");
    const char *right = call_cstring(call, "pkg2");

    if (!manager)
        return NULL;

    int order = call_bool(call, "ignore_epoch")
                    ? manager->order(call->arena, version_without_epoch(left), version_without_epoch(right))
                    : manager->order(call->arena, left, right);

    return value_int(call->arena, (order > 0) - (order < 0));
}

static struct pkg_db *open_refreshed(struct call *call)
{
    struct pkg_db *db = pkg_db_open(call);

    return db && pkg_db_refresh_if_due(db) ? db : NULL;
}

static struct value *pkg_latest_version(struct call *call)
{
    const struct value *names = call_value(call, "names");
    const struct pkg_db *db = open_refreshed(call);
    const struct value *offers = db ? pkg_db_candidates(db, names) : NULL;
    struct value *versions = value_map(call->arena);

    for (size_t i = 0; offers && i < names->count; i++) {
        const char *name = strlist_at(names, i);
        const char *candidate = map_cstring(offers, name);

        map_set_text(versions, name,
                     candidate && call_bool(call, "show_installed") ? candidate
                                                                    : pkg_db_newer(db, offers, name));
    }
    return offers ? by_name(versions) : NULL;
}

static struct value *pkg_upgrade_available(struct call *call)
{
    const struct value *newer = pkg_latest_version(call);

    return newer ? value_bool(value_truthy(newer)) : NULL;
}

/* Reverses each list of versions in a map, or in a map of maps. */
static struct value *newest_first(struct value *offers)
{
    struct value *turned = value_list(offers->arena);

    for (size_t i = offers->count; i-- > 0;) {
        if (offers->type == VALUE_MAP)
            offers->entries[i].value = newest_first(offers->entries[i].value);
        else
            list_append(turned, offers->items[i]);
    }
    return offers->type == VALUE_MAP ? offers : turned;
}

static struct value *pkg_list_repo_pkgs(struct call *call)
{
    const struct pkg_db *db = pkg_db_open(call);
    const struct value *names =
        call_bool(call, "names") ? call_value(call, "names") : STRLIST(call->arena, "*");
    struct value *offers = db ? pkg_db_versions(db, names, call_bool(call, "byrepo")) : NULL;

    return offers ? newest_first(offers) : NULL;
}

static struct value *pkg_list_upgrades(struct call *call)
{
    const struct pkg_db *db = open_refreshed(call);

    return db ? PKG_MANAGER_CALL(db->manager, upgrades, call, &db->options, call_bool(call, "dist_upgrade"))
              : NULL;
}

static struct value *pkg_refresh_db(struct call *call)
{
    const struct package_manager *manager = pkg_manager_find(call);

    return manager ? pkg_db_refresh(call, manager) : NULL;
}

static struct value *problem(struct call *call, const char *doing)
{
    error_format_prefix(call->err, "Problem encountered %s package(s)", doing);
    return NULL;
}

static struct value *pkg_install(struct call *call)
{
    struct pkg_db *db = pkg_db_open(call);
    struct pkg_specs *specs = db ? pkg_specs_read(db, call_value(call, "sources")) : NULL;

    if (!specs || !pkg_specs_resolve_latest(db, specs))
        return NULL;
    return pkg_specs_install(db, specs, call_bool(call, "reinstall")) ? pkg_db_changes(db)
                                                                      : problem(call, "installing");
}

static struct value *uninstall(struct call *call, bool purge)
{
    struct pkg_db *db = pkg_db_open(call);
    const struct pkg_specs *specs = db ? pkg_specs_read(db, NULL) : NULL;

    if (!specs)
        return NULL;
    return pkg_specs_remove(db, specs, purge) ? pkg_db_removal_changes(db, purge) : problem(call, "removing");
}

static struct value *pkg_remove(struct call *call)
{
    return uninstall(call, false);
}

static struct value *pkg_purge(struct call *call)
{
    return uninstall(call, true);
}

static struct value *pkg_upgrade(struct call *call)
{
    if (call_lists_none(call, "pkgs"))
        return value_map(call->arena);

    const struct value *names = argument_strlist(call, call_bool(call, "pkgs") ? "pkgs" : "name");
    struct pkg_db *db = tool_check_names(call, names) ? open_refreshed(call) : NULL;

    if (!db)
        return NULL;
    return pkg_db_reread(db, PKG_MANAGER_CALL(db->manager, upgrade, call, &db->options, names,
                                              call_bool(call, "dist_upgrade")))
               ? pkg_db_changes(db)
               : problem(call, "upgrading");
}

static struct value *pkg_autoremove(struct call *call)
{
    struct pkg_db *db = pkg_db_open(call);

    if (db && call_bool(call, "list_only")) {
        const struct value *names = PKG_MANAGER_CALL(db->manager, unneeded, call);

        return names ? strlist_distinct(names) : NULL;
    }
    return db && pkg_db_reread(db, PKG_MANAGER_CALL(db->manager, autoremove, call, call_bool(call, "purge")))
               ? pkg_db_changes(db)
               : NULL;
}

static struct value *ensure_holds(struct call *call, bool held)
{
    const struct pkg_db *db = pkg_db_open(call);
    const struct pkg_specs *specs = db ? pkg_specs_read(db, call_value(call, "sources")) : NULL;
    struct value *results = value_map(call->arena);

    for (size_t i = 0; specs && i < specs->count; i++) {
        const struct value *result = pkg_db_ensure_hold(db, specs->items[i].name, held);

        if (!result)
            return NULL;
        map_set(results, specs->items[i].name, result);
    }
    return specs ? results : NULL;
}

static struct value *pkg_hold(struct call *call)
{
    return ensure_holds(call, true);
}

static struct value *pkg_unhold(struct call *call)
{
    return ensure_holds(call, false);
}

static struct value *pkg_list_holds(struct call *call)
{
    const struct package_manager *manager = pkg_manager_find(call);
    const struct value *holds = manager ? PKG_MANAGER_CALL(manager, holds, call) : NULL;

    if (!holds)
        return NULL;
    return call_bool(call, "full") ? map_values(call->arena, holds) : map_keys(call->arena, holds);
}

static struct value *pkg_normalize_name(struct call *call)
{
    const struct package_manager *manager = pkg_manager_find(call);

    return manager ? value_text(call->arena, pkg_manager_normalize(manager, call, call_cstring(call, "name")))
                   : NULL;
}

static struct value *pkg_owner(struct call *call)
{
    const struct value *paths = call_value(call, "paths");
    const struct package_manager *manager = pkg_manager_find(call);
    struct value *owners = value_map(call->arena);

    if (!manager || !PKG_MANAGER_HAS(manager, call, owner))
        return NULL;
    for (size_t i = 0; i < paths->count; i++)
        map_set_text(owners, strlist_at(paths, i), manager->owner(call, strlist_at(paths, i)));
    return by_name(owners);
}

static struct value *pkg_which(struct call *call)
{
    const char *path = call_cstring(call, "path");
    const struct package_manager *manager = pkg_manager_find(call);

    if (!manager || !PKG_MANAGER_HAS(manager, call, owner))
        return NULL;
    return *path == '/' && file_exists(path) ? value_text(call->arena, manager->owner(call, path))
                                             : value_bool(false);
}

static struct value *pkg_file_list(struct call *call)
{
    const struct value *names = call_value(call, "packages");
    const struct package_manager *manager = tool_check_names(call, names) ? pkg_manager_find(call) : NULL;
    const struct value *files = manager ? PKG_MANAGER_CALL(manager, files, call, names) : NULL;
    struct value *result = value_map(call->arena);

    if (!files)
        return NULL;
    list_within(result, "errors");
    map_set(result, "files", files);
    return result;
}

static struct value *pkg_list_repos(struct call *call)
{
    const struct repo_backend *backend = repo_backend_find(call);
    struct repo_options options = repo_options_read(call);

    return backend ? backend->list(call, &options) : NULL;
}

static struct value *pkg_get_repo(struct call *call)
{
    const struct repo_backend *backend = repo_backend_find(call);
    struct repo_options options = repo_options_read(call);

    return backend ? backend->get(call, &options, call_cstring(call, "repo")) : NULL;
}

static struct value *pkg_mod_repo(struct call *call)
{
    const char *repo = call_cstring(call, "repo");
    const struct repo_backend *backend = repo_backend_find(call);
    struct repo_options options = repo_options_read(call);
    const struct value *changes = backend ? backend->ensure(call, &options, repo, true) : NULL;
    const struct value *settings = changes && (!changes->count || repo_refresh(call, &options, backend))
                                       ? backend->get(call, &options, repo)
                                       : NULL;
    struct value *result = value_map(call->arena);

    if (!settings)
        return NULL;
    map_set(result, repo, settings);
    return result;
}

static struct value *pkg_del_repo(struct call *call)
{
    const char *repo = call_cstring(call, "repo");
    const struct repo_backend *backend = repo_backend_find(call);
    struct repo_options options = repo_options_read(call);
    const struct value *files = backend ? backend->remove(call, &options, repo, true) : NULL;

    if (!files)
        return NULL;
    if (!files->count)
        return call_fail(call, "Repo %s does not exist", repo);
    pkg_db_make_refresh_due(call);
    return value_printf(call->arena, "Removed the repository '%s' from %s", repo, strlist_join(files, ", "));
}

#define NAME OPTIONAL("name", PARAM_CSTRING, "None")
#define PKGS OPTIONAL("pkgs", PARAM_LIST, "None")
#define REFRESH(fallback) OPTIONAL("refresh", PARAM_ANY, fallback)
#define DIST_UPGRADE(fallback) OPTIONAL("dist_upgrade", PARAM_BOOL, fallback)

static const struct param named[] = {NAME, PKGS, PKG_SPEC_OPTIONS, STRAY_KEYWORDS, {0}};
static const struct param hold_params[] = {NAME,           PKGS, PKG_SOURCE_OPTIONS, PKG_SPEC_OPTIONS,
                                           STRAY_KEYWORDS, {0}};
static const struct param latest_params[] = {
    VARARGS("names"), REFRESH("True"), OPTIONAL("show_installed", PARAM_BOOL, "False"),
    PKG_REPO_OPTIONS, STRAY_KEYWORDS,  {0}};

static const struct function functions[] = {
    {"list_pkgs", pkg_list_pkgs,
     PARAMS(OPTIONAL("versions_as_list", PARAM_BOOL, "False"), OPTIONAL("removed", PARAM_BOOL, "False"),
            OPTIONAL("purge_desired", PARAM_BOOL, "False"), OPTIONAL("attr", PARAM_ANY, "None"),
            STRAY_KEYWORDS),
     "Return each installed package's version."},
    {"version", pkg_version, PARAMS(VARARGS("names"), STRAY_KEYWORDS),
     "Return a package's installed version, or ''; for several names or a glob, a dictionary of them."},
    {"version_cmp", pkg_version_cmp,
     PARAMS(REQUIRED("pkg1", PARAM_CSTRING), REQUIRED("pkg2", PARAM_CSTRING),
            OPTIONAL("ignore_epoch", PARAM_BOOL, "False"), STRAY_KEYWORDS),
     "Return -1, 0 or 1, as the first version is older than the second, the same, or newer."},
    {"latest_version", pkg_latest_version, latest_params,
     "Return the version that installing a package would bring, or '' if nothing is newer."},
    ALIAS("available_version", "latest_version"),
    {"upgrade_available", pkg_upgrade_available, latest_params,
     "Return whether a newer version is on offer."},
    {"list_repo_pkgs", pkg_list_repo_pkgs,
     PARAMS(VARARGS("names"), PKG_REPO_OPTIONS, OPTIONAL("byrepo", PARAM_BOOL, "False")),
     "Return the versions on offer of each package, the newest first."},
    {"list_upgrades", pkg_list_upgrades,
     PARAMS(REFRESH("True"), DIST_UPGRADE("True"), PKG_REPO_OPTIONS, PKG_UPGRADE_FILTERS, STRAY_KEYWORDS),
     "Return the version that an upgrade would bring of each package."},
    {"refresh_db", pkg_refresh_db,
     PARAMS(KEYWORDS_ONLY, PKG_REPO_OPTIONS, OPTIONAL("failhard", PARAM_ANY, "None"), STRAY_KEYWORDS),
     "Fetch the repositories' lists of packages."},
    {"install", pkg_install,
     PARAMS(NAME, REFRESH("False"), KEYWORDS_ONLY, PKGS, PKG_SOURCE_OPTIONS,
            OPTIONAL("saltenv", PARAM_CSTRING, "None"), OPTIONAL("reinstall", PARAM_BOOL, "False"),
            PKG_SPEC_OPTIONS, PKG_INSTALL_OPTIONS, STRAY_KEYWORDS),
     "Install packages, and return the old and new versions of those that changed."},
    {"remove", pkg_remove, named, "Remove packages."},
    {"purge", pkg_purge, named, "Remove packages with their configuration."},
    {"upgrade", pkg_upgrade,
     PARAMS(REFRESH("True"), DIST_UPGRADE("False"), OPTIONAL("pkgs", PARAM_ANY, "None"), NAME,
            PKG_UPGRADE_OPTIONS, STRAY_KEYWORDS),
     "Upgrade all packages, or those in pkgs."},
    {"autoremove", pkg_autoremove,
     PARAMS(OPTIONAL("list_only", PARAM_BOOL, "False"), OPTIONAL("purge", PARAM_BOOL, "False")),
     "Remove the packages that nothing needs any more."},
    {"hold", pkg_hold, hold_params, "Keep packages at their versions."},
    {"unhold", pkg_unhold, hold_params, "Let packages be upgraded again."},
    {"list_holds", pkg_list_holds, PARAMS(KEYWORDS_ONLY, OPTIONAL("full", PARAM_BOOL, "True")),
     "List the holds, or without full the held packages' names."},
    {"normalize_name", pkg_normalize_name, PARAMS(REQUIRED("name", PARAM_CSTRING)),
     "Return a package's name without the machine's own architecture."},
    {"owner", pkg_owner, PARAMS(VARARGS("paths")), "Return the package that a file belongs to, or ''."},
    {"which", pkg_which, PARAMS(REQUIRED("path", PARAM_CSTRING)),
     "Return the package that a file belongs to, or False if there is no such file."},
    {"info_installed", pkg_info_installed,
     PARAMS(VARARGS("names"), OPTIONAL("failhard", PARAM_BOOL, "True"), OPTIONAL("attr", PARAM_ANY, "None"),
            OPTIONAL("all_versions", PARAM_BOOL, "False")),
     "Describe these installed packages, or all."},
    {"verify", pkg_verify,
     PARAMS(VARARGS("names"), OPTIONAL("ignore_types", PARAM_ANY, "None"),
            OPTIONAL("verify_options", PARAM_ANY, "None"), STRAY_KEYWORDS),
     "Return the files of these packages, or of all, that are not as they were installed."},
    {"file_list", pkg_file_list, PARAMS(VARARGS("packages")), "List the files of packages."},
    {"list_repos", pkg_list_repos, PARAMS(OPTIONAL("basedir", PARAM_ANY, "None"), STRAY_KEYWORDS),
     "Return the configured repositories."},
    {"get_repo", pkg_get_repo,
     PARAMS(REQUIRED("repo", PARAM_CSTRING), OPTIONAL("basedir", PARAM_ANY, "None"), STRAY_KEYWORDS),
     "Return one repository's settings, or {}."},
    {"mod_repo", pkg_mod_repo,
     PARAMS(REQUIRED("repo", PARAM_CSTRING), OPTIONAL("saltenv", PARAM_CSTRING, "None"),
            REPO_OPTIONS("None")),
     "Add or change a repository."},
    {"del_repo", pkg_del_repo,
     PARAMS(REQUIRED("repo", PARAM_CSTRING), OPTIONAL("basedir", PARAM_ANY, "None"), STRAY_KEYWORDS),
     "Remove a repository."},
    {0},
};

const struct module exec_pkg = {"pkg", functions};

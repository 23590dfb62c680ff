/* The state module pkg: packages. */
#include "common/value/change.h"
#include "modules/modules.h"
#include "modules/states/common/mod_beacon.h"
#include "modules/states/common/report.h"
#include "modules/states/pkg/install.h"

static struct value *already_absent(const struct pkg_db *db, const struct pkg_specs *specs, bool purge)
{
    bool by_version = false;

    if (purge)
        return state_good(db->call, "There is nothing to purge of these packages");
    for (size_t i = 0; i < specs->count; i++)
        by_version |= map_get(db->installed, specs->items[i].name) != NULL;
    return state_good(db->call, "None of these packages is installed%s",
                      by_version ? " at the given versions" : "");
}

static struct value *predict_removal(const struct pkg_db *db, const struct value *targets, const char *verb)
{
    struct arena *arena = db->call->arena;
    struct value *result = state_pending(db->call, "Would be %s: %s", verb, strlist_join(targets, ", "));

    for (size_t i = 0; i < targets->count; i++)
        state_change(result, strlist_at(targets, i),
                     change_old_new_text(arena, pkg_db_version(db, strlist_at(targets, i)), verb));
    return result;
}

static struct value *uninstall(struct call *call, bool purge)
{
    struct pkg_db *db = pkg_db_open(call);
    const struct pkg_specs *specs = db ? pkg_specs_read(db, NULL) : NULL;
    const char *verb = purge ? "purged" : "removed";

    if (!specs)
        return NULL;

    const struct value *targets = pkg_specs_removable(db, specs, purge);

    if (!targets->count)
        return already_absent(db, specs, purge);
    if (call_is_test(call))
        return predict_removal(db, targets, verb);
    if (!pkg_specs_remove(db, specs, purge))
        return pkg_problem(call, "removing", pkg_db_removal_changes(db, purge));

    const struct value *left = pkg_specs_removable(db, specs, purge);
    const struct value *absent =
        strlist_distinct(strlist_without(pkg_specs_names(call->arena, specs), targets));
    struct value *result;

    if (left->count)
        result = state_failed(call, "Could not %s: %s", purge ? "purge" : "remove", strlist_join(left, ", "));
    else if (absent->count && !strpbrk(strlist_join(absent, ""), "*?["))
        result = state_good(call, "Already absent: %s. Now %s: %s", strlist_join(absent, ", "), verb,
                            strlist_join(targets, ", "));
    else
        result = state_good(call, "The packages were %s", verb);
    return state_changes(result, pkg_db_removal_changes(db, purge));
}

static struct value *pkg_removed(struct call *call)
{
    return uninstall(call, false);
}

static struct value *pkg_purged(struct call *call)
{
    return uninstall(call, true);
}

static struct value *pkg_uptodate(struct call *call)
{
    bool whole_distribution = call_bool(call, "dist_upgrade");
    bool is_limited = call_bool(call, "pkgs");

    if (!is_limited && call_was_passed(call, "pkgs"))
        return state_good(call, "No packages to upgrade provided");

    struct pkg_db *db = pkg_db_open(call);
    const struct value *upgrades =
        db && pkg_db_refresh_if_due(db)
            ? PKG_MANAGER_CALL(db->manager, upgrades, call, &db->options, whole_distribution || is_limited)
            : NULL;
    struct value *expected = value_map(call->arena);

    if (!upgrades)
        return NULL;
    if (is_limited)
        upgrades = map_subset(call->arena, upgrades, call_value(call, "pkgs"));
    for (size_t i = 0; i < upgrades->count; i++) {
        const char *name = map_key_text(upgrades, i);

        map_set(expected, name,
                change_old_new_text(call->arena, pkg_db_version(db, name), map_cstring(upgrades, name)));
    }
    if (!expected->count)
        return state_good(call, "No package has an upgrade");
    if (call_is_test(call))
        return state_changes(state_pending(call, "Would upgrade the packages"), expected);

    const struct value *names = is_limited ? map_keys(call->arena, expected) : value_list(call->arena);

    if (!pkg_db_reread(db,
                       PKG_MANAGER_CALL(db->manager, upgrade, call, &db->options, names, whole_distribution)))
        return pkg_problem(call, "upgrading", pkg_db_changes(db));

    const struct value *changes = pkg_db_changes(db);
    const struct value *missed = strlist_without(names, map_keys(call->arena, changes));

    if (missed->count && !db->options.download_only)
        return state_changes(state_failed(call, "Not upgraded: %s", strlist_join(missed, ", ")), changes);
    return state_changes(state_good(call, "Upgrade ran successfully"), changes);
}

static struct value *ensure_holds(const struct pkg_db *db, const struct value *to_hold,
                                  const struct value *to_release)
{
    struct value *names = strlist_from(db->call->arena, to_hold);
    struct value *comments = value_list(db->call->arena);
    struct value *changes = value_map(db->call->arena);

    list_extend(names, to_release);
    for (size_t i = 0; i < names->count; i++) {
        const struct value *hold = pkg_db_ensure_hold(db, strlist_at(names, i), i < to_hold->count);

        if (!hold)
            return state_changes(state_failed(db->call, "%s", db->call->err->text), changes);
        if (result_has_changes(hold)) {
            list_append(comments, map_get(hold, "comment"));
            map_set(changes, strlist_at(names, i), hold);
        }
    }
    return changes->count ? state_report(db->call, comments, changes)
                          : state_good(db->call, "No changes made");
}

/* With the argument that `for_all` names, every other hold is released. */
static struct value *hold_state(struct call *call, bool held, const char *for_all)
{
    const struct pkg_db *db = pkg_db_open(call);
    const struct pkg_specs *specs = db ? pkg_specs_read(db, NULL) : NULL;
    const struct value *holds = specs ? pkg_db_holds(db) : NULL;

    if (!holds)
        return NULL;

    const struct value *none = value_list(call->arena);
    const struct value *named = pkg_specs_names(call->arena, specs);
    const struct value *to_hold = held ? named : none;
    struct value *kept = value_list(call->arena);

    for (size_t i = 0; i < to_hold->count; i++)
        list_append_text(kept, pkg_db_hold_name(db, strlist_at(to_hold, i)));
    if (call_bool(call, for_all))
        return ensure_holds(db, to_hold, strlist_without(holds, kept));
    return ensure_holds(db, to_hold, held ? none : named);
}

static struct value *pkg_held(struct call *call)
{
    return hold_state(call, true, "replace");
}

static struct value *pkg_unheld(struct call *call)
{
    return hold_state(call, false, "all");
}

/* Runs the state again: under `listen`, later states may have undone its work. */
static struct value *pkg_mod_watch(struct call *call)
{
    const char *function = value_content(map_get(call->host->run.low, "sfun")).data;
    struct value *keywords = value_copy(call->arena, call_value(call, "kwargs"));

    if (!strlist_has(STRLIST(call->arena, "installed", "latest", "removed", "purged"), function))
        return state_good(call, "pkg.%s has nothing to do after a change", function);
    map_set(keywords, "name", call_value(call, "name"));
    return registry_call(&state_registry, call->host, call->arena,
                         arena_printf(call->arena, "pkg.%s", function), NULL, keywords, call->err);
}

#define PKGS OPTIONAL("pkgs", PARAM_LIST, "None")
#define INSTALL_ONLY_ARGUMENTS                                                                               \
    "refresh cache_valid_time fromrepo skip_verify install_recommends allow_updates reinstall hold "         \
    "update_holds"
#define SPECS STATE_NAME, PKGS, PKG_SPEC_OPTIONS

static const struct function functions[] = {
    {"installed", pkg_installed,
     PARAMS(SPECS, PKG_SOURCE_OPTIONS, OPTIONAL("refresh", PARAM_ANY, "None"),
            OPTIONAL("hold", PARAM_ANY, "None"), OPTIONAL("allow_updates", PARAM_BOOL, "False"),
            OPTIONAL("reinstall", PARAM_BOOL, "False"), PKG_INSTALL_OPTIONS,
            OPTIONAL("skip_suggestions", PARAM_ANY, "None"), OPTIONAL("pkg_verify", PARAM_ANY, "False"),
            STRAY_KEYWORDS),
     "Install packages from the repositories or from files, at versions such as 1.2*, >=1.2 or latest."},
    {"latest", pkg_latest,
     PARAMS(SPECS, OPTIONAL("refresh", PARAM_ANY, "None"), PKG_INSTALL_OPTIONS, LACKING("sources", "None"),
            STRAY_KEYWORDS),
     "Install the newest version of packages."},
    {"removed", pkg_removed, PARAMS(SPECS, STRAY_KEYWORDS), "Remove packages.",
     DELETES(INSTALL_ONLY_ARGUMENTS)},
    {"purged", pkg_purged, PARAMS(SPECS, STRAY_KEYWORDS), "Remove packages with their configuration.",
     DELETES(INSTALL_ONLY_ARGUMENTS)},
    {"uptodate", pkg_uptodate,
     PARAMS(STATE_NAME, PKGS, OPTIONAL("refresh", PARAM_ANY, "False"),
            OPTIONAL("dist_upgrade", PARAM_BOOL, "False"), PKG_UPGRADE_OPTIONS, STRAY_KEYWORDS),
     "Upgrade all packages, or those in pkgs."},
    {"held", pkg_held, PARAMS(SPECS, OPTIONAL("replace", PARAM_BOOL, "False"), STRAY_KEYWORDS),
     "Keep packages at their versions, and with replace no others."},
    {"unheld", pkg_unheld, PARAMS(SPECS, OPTIONAL("all", PARAM_BOOL, "False"), STRAY_KEYWORDS),
     "Let packages be upgraded again."},
    {"mod_watch", pkg_mod_watch, PARAMS(STATE_NAME, KWARGS("kwargs")),
     "React to a change in a watched state."},
    MOD_BEACON_FUNCTION,
    {0},
};

const struct module state_pkg = {"pkg", functions, MODULE_INSTALLS_PACKAGES};

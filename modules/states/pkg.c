/* Packages. */
#include "modules/states/common/mod_beacon.h"
#include "modules/states/common/report.h"
#include "modules/states/pkg/install.h"

static struct value *already_absent(const struct stock *stock, const struct wishes *wishes, bool purge)
{
    bool by_version = false;

    if (purge)
        return state_good(stock->call, "None of the targeted packages are installed or partially installed");
    for (size_t i = 0; i < wishes->count; i++)
        by_version |= map_get(stock->installed, wishes->items[i].name) != NULL;
    return state_good(stock->call, "All specified packages%s are already absent",
                      by_version ? " (matching specified versions)" : "");
}

static struct value *predict_removal(const struct stock *stock, const struct value *targets, const char *verb)
{
    struct arena *arena = stock->call->arena;
    struct value *result =
        state_pending(stock->call, "The following packages will be %s: %s.", verb, words_join(targets, ", "));

    for (size_t i = 0; i < targets->count; i++)
        state_change(result, word_at(targets, i),
                     old_and_new_text(arena, stock_version(stock, word_at(targets, i)), verb));
    return result;
}

static struct value *uninstall(struct call *call, bool purge)
{
    struct stock *stock = stock_open(call);
    const struct wishes *wishes = stock ? wishes_read(stock, NULL) : NULL;
    const char *verb = purge ? "purged" : "removed";

    if (!wishes)
        return NULL;

    const struct value *targets = wishes_removable(stock, wishes, purge);

    if (!targets->count)
        return already_absent(stock, wishes, purge);
    if (call_is_dry(call))
        return predict_removal(stock, targets, verb);
    if (!wishes_remove(stock, wishes, purge))
        return pkg_problem(call, "removing", stock_removal_changes(stock, purge));

    const struct value *left = wishes_removable(stock, wishes, purge);
    const struct value *absent = words_distinct(words_without(wishes_names(call->arena, wishes), targets));
    struct value *result;

    if (left->count)
        result = state_failed(call, "The following packages failed to %s: %s.", purge ? "purge" : "remove",
                              words_join(left, ", "));
    else if (absent->count && !strpbrk(words_join(absent, ""), "*?["))
        result = state_good(
            call, "The following packages were not installed: %s The following packages were %s: %s.",
            words_join(absent, ", "), verb, words_join(targets, ", "));
    else
        result = state_good(call, "All targeted packages were %s.", verb);
    return state_changes(result, stock_removal_changes(stock, purge));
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

    struct stock *stock = stock_open(call);
    const struct value *upgrades = stock && stock_refresh_if_due(stock)
                                       ? stock->manager->upgrades(call, whole_distribution || is_limited)
                                       : NULL;
    struct value *expected = value_map(call->arena);

    if (!upgrades)
        return NULL;
    if (is_limited)
        upgrades = map_subset(call->arena, upgrades, call_value(call, "pkgs"));
    for (size_t i = 0; i < upgrades->count; i++) {
        const char *name = key_at(upgrades, i);

        map_set(expected, name,
                old_and_new_text(call->arena, stock_version(stock, name), map_cstring(upgrades, name)));
    }
    if (!expected->count)
        return state_good(call, "System is already up-to-date");
    if (call_is_dry(call))
        return state_changes(state_pending(call, "System update will be performed"), expected);

    const struct value *names = is_limited ? map_keys(call->arena, expected) : value_list(call->arena);

    if (!stock_recount(stock, stock->manager->upgrade(call, names, whole_distribution)))
        return pkg_problem(call, "upgrading", stock_changes(stock));

    const struct value *changes = stock_changes(stock);
    const struct value *missed = words_without(names, map_keys(call->arena, changes));

    if (missed->count && !call_bool(call, "downloadonly") && !call_bool(call, "download_only"))
        return state_changes(
            state_failed(call, "The following package(s) failed to update: %s", words_join(missed, ", ")),
            changes);
    return state_changes(state_good(call, "Upgrade ran successfully"), changes);
}

static struct value *settle_holds(const struct stock *stock, const struct value *to_hold,
                                  const struct value *to_release)
{
    struct value *names = words_from(stock->call->arena, to_hold);
    struct value *comments = value_list(stock->call->arena);
    struct value *changes = value_map(stock->call->arena);

    list_extend(names, to_release);
    for (size_t i = 0; i < names->count; i++) {
        const struct value *hold = stock_settle_hold(stock, word_at(names, i), i < to_hold->count);

        if (!hold)
            return state_changes(state_failed(stock->call, "%s", stock->call->err->text), changes);
        if (result_has_changes(hold)) {
            list_append(comments, map_get(hold, "comment"));
            map_set(changes, word_at(names, i), hold);
        }
    }
    return changes->count ? state_report(stock->call, comments, changes)
                          : state_good(stock->call, "No changes made");
}

/* With the argument that `for_all` names, every other hold is released. */
static struct value *hold_state(struct call *call, bool held, const char *for_all)
{
    const struct stock *stock = stock_open(call);
    const struct wishes *wishes = stock ? wishes_read(stock, NULL) : NULL;
    const struct value *holds = wishes ? stock_holds(stock) : NULL;

    if (!holds)
        return NULL;

    const struct value *none = value_list(call->arena);
    const struct value *named = wishes_names(call->arena, wishes);
    const struct value *to_hold = held ? named : none;
    struct value *kept = value_list(call->arena);

    for (size_t i = 0; i < to_hold->count; i++)
        list_append_text(kept, stock_hold_name(stock, word_at(to_hold, i)));
    if (call_bool(call, for_all))
        return settle_holds(stock, to_hold, words_without(holds, kept));
    return settle_holds(stock, to_hold, held ? none : named);
}

static struct value *pkg_held(struct call *call)
{
    return hold_state(call, true, "replace");
}

static struct value *pkg_unheld(struct call *call)
{
    return hold_state(call, false, "all");
}

/* The state has just run and found nothing to do, which a change elsewhere does not alter. */
static struct value *pkg_mod_watch(struct call *call)
{
    return state_good(call, "The packages are already in the desired state");
}

#define PKGS OPTIONAL("pkgs", PARAM_LIST, "None")
#define OF_AN_INSTALL                                                                                        \
    "refresh cache_valid_time fromrepo skip_verify install_recommends allow_updates reinstall hold "         \
    "update_holds"
#define WISHES STATE_NAME, PKGS, PKG_WISH_OPTIONS

static const struct function functions[] = {
    {"installed", pkg_installed,
     PARAMS(WISHES, PKG_SOURCE_OPTIONS, OPTIONAL("refresh", PARAM_ANY, "None"),
            OPTIONAL("hold", PARAM_ANY, "None"), SWITCH_OFF("allow_updates"), SWITCH_OFF("reinstall"),
            PKG_INSTALL_OPTIONS, MAYBE_ANY("skip_suggestions"), OPTIONAL("pkg_verify", PARAM_ANY, "False"),
            STRAY_KEYWORDS),
     "Install packages from the repositories or from files, at versions such as 1.2*, >=1.2 or latest."},
    {"latest", pkg_latest,
     PARAMS(WISHES, OPTIONAL("refresh", PARAM_ANY, "None"), PKG_INSTALL_OPTIONS, LACKING("sources", "None"),
            STRAY_KEYWORDS),
     "Install the newest version of packages."},
    {"removed", pkg_removed, PARAMS(WISHES, STRAY_KEYWORDS), "Remove packages.", DELETES(OF_AN_INSTALL)},
    {"purged", pkg_purged, PARAMS(WISHES, STRAY_KEYWORDS), "Remove packages with their configuration.",
     DELETES(OF_AN_INSTALL)},
    {"uptodate", pkg_uptodate,
     PARAMS(STATE_NAME, PKGS, OPTIONAL("refresh", PARAM_ANY, "False"), SWITCH_OFF("dist_upgrade"),
            PKG_UPGRADE_OPTIONS, STRAY_KEYWORDS),
     "Upgrade all packages, or those in pkgs."},
    {"held", pkg_held, PARAMS(WISHES, SWITCH_OFF("replace"), STRAY_KEYWORDS),
     "Keep packages at their versions, and with replace no others."},
    {"unheld", pkg_unheld, PARAMS(WISHES, SWITCH_OFF("all"), STRAY_KEYWORDS),
     "Let packages be upgraded again."},
    {"mod_watch", pkg_mod_watch, PARAMS(STATE_NAME, KWARGS("kwargs")),
     "React to a change in a watched state."},
    MOD_BEACON_FUNCTION,
    {0},
};

const struct module state_pkg = {"pkg", functions};

#include "system/pkg/stock.h"

#include "highstate/result.h"
#include "system/findings.h"

#define STOCK "pkg.stock"
#define HOLDS "pkg.holds"
#define REFRESHED "pkg.refreshed"

static struct value *ask_once(struct call *call, const char *key, struct value *(*ask)(struct call *))
{
    struct value *answer = finding_recall(call, key);

    if (!answer) {
        answer = ask(call);
        finding_keep(call, key, answer);
    }
    return answer;
}

static bool count(struct stock *stock, struct call *call)
{
    const struct value *found = ask_once(call, STOCK, stock->manager->take_stock);

    if (found) {
        stock->installed = map_get(found, "installed");
        stock->removed = map_get(found, "removed");
        stock->to_purge = map_get(found, "to_purge");
    }
    return found;
}

struct stock *stock_open(struct call *call)
{
    struct stock *stock = arena_alloc(call->arena, sizeof *stock);

    *stock = (struct stock){call, manager_find(call)};
    if (!stock->manager || !count(stock, call))
        return NULL;
    stock->installed_before = stock->installed;
    stock->removed_before = stock->removed;
    return stock;
}

bool stock_recount(struct stock *stock, bool succeeded)
{
    struct call counting = *stock->call;
    struct error lesser;

    if (!succeeded)
        counting.err = &lesser;
    finding_drop(stock->call, STOCK);
    finding_drop(stock->call, HOLDS);
    return count(stock, &counting) && succeeded;
}

static const char *version_in(struct arena *arena, const struct value *packages, const char *name)
{
    return words_join(words_from(arena, map_get(packages, name)), ",");
}

static struct value *differences(struct arena *arena, const struct value *before, const struct value *after)
{
    struct value *names = map_keys(arena, before);
    struct value *changes = value_map(arena);

    list_extend(names, map_keys(arena, after));
    for (size_t i = 0; i < names->count; i++) {
        const char *name = word_at(names, i);
        const char *old = version_in(arena, before, name);
        const char *new = version_in(arena, after, name);

        if (!str_is(old, new))
            map_set(changes, name, old_and_new_text(arena, old, new));
    }
    return map_sorted(arena, changes);
}

struct value *stock_changes(const struct stock *stock)
{
    return differences(stock->call->arena, stock->installed_before, stock->installed);
}

struct value *stock_removal_changes(const struct stock *stock, bool purged)
{
    struct value *installed = stock_changes(stock);
    struct value *removed = differences(stock->call->arena, stock->removed_before, stock->removed);
    struct value *both = value_map(stock->call->arena);

    if (!purged || !stock->manager->splits_purges || (!installed->count && !removed->count))
        return installed;
    map_set(both, "removed", removed);
    map_set(both, "installed", installed);
    return both;
}

const char *stock_version(const struct stock *stock, const char *name)
{
    return version_in(stock->call->arena, stock->installed, name);
}

const char *stock_newer(const struct stock *stock, const struct value *candidates, const char *name)
{
    const char *candidate = map_cstring(candidates, name);
    const struct value *have = map_get(stock->installed, name);

    if (!candidate)
        return "";
    return have && stock->manager->order(stock->call->arena, word_at(have, have->count - 1), candidate) >= 0
               ? ""
               : candidate;
}

struct value *stock_candidates(const struct stock *stock, const struct value *names)
{
    if (!tool_check_names(stock->call, names))
        return NULL;
    return names->count ? stock->manager->candidates(stock->call, names) : value_map(stock->call->arena);
}

struct value *stock_versions(const struct stock *stock, const struct value *names, bool by_repo)
{
    if (!tool_check_names(stock->call, names))
        return NULL;
    return names->count ? stock->manager->versions(stock->call, names, by_repo)
                        : value_map(stock->call->arena);
}

const struct value *stock_holds(const struct stock *stock)
{
    const struct value *holds = ask_once(stock->call, HOLDS, stock->manager->holds);

    return holds ? map_keys(stock->call->arena, holds) : NULL;
}

const char *stock_hold_name(const struct stock *stock, const char *name)
{
    return stock->manager->bare_name_is_any ? manager_bare_name(stock->manager, stock->call->arena, name)
                                            : name;
}

bool stock_set_held(const struct stock *stock, const char *name, bool held)
{
    finding_drop(stock->call, HOLDS);
    name = stock_hold_name(stock, name);
    if (!tool_check_name(stock->call, name) || !stock->manager->set_held(stock->call, name, held))
        return false;

    /* Of a name that it does not know, dnf says so and succeeds. */
    const struct value *holds = stock_holds(stock);

    return holds &&
           (words_have(holds, name) == held ||
            error_set(stock->call->err, "Package %s could not be %s", name, held ? "held" : "released"));
}

struct value *stock_settle_hold(const struct stock *stock, const char *name, bool held)
{
    struct arena *arena = stock->call->arena;
    const struct value *holds = stock_holds(stock);
    const char *negation = held ? "" : "not ";
    struct value *result;

    if (!holds)
        return NULL;

    bool was_held = words_have(holds, stock_hold_name(stock, name));

    if (was_held == held)
        result = result_new(arena, RESULT_GOOD, "Package %s is already set %sto be held.", name, negation);
    else if (call_is_dry(stock->call))
        result = result_new(arena, RESULT_PENDING, "Package %s is set %sto be held.", name, negation);
    else if (stock_set_held(stock, name, held))
        result =
            result_new(arena, RESULT_GOOD, "Package %s is %s being held.", name, held ? "now" : "no longer");
    else
        return NULL;
    if (was_held != held)
        map_set(result, "changes",
                old_and_new_text(arena, held ? stock->manager->unheld : "hold",
                                 held ? "hold" : stock->manager->unheld));
    map_set_text(result, "name", name);
    return result;
}

struct value *stock_refresh(struct call *call, const struct package_manager *manager)
{
    struct value *result = manager->refresh(call);

    if (result && call->host->memo)
        map_set(call->host->memo, REFRESHED, value_bool(true));
    if (result)
        finding_keep(call, REFRESHED, value_bool(true));
    return result;
}

bool stock_refresh_if_due(const struct stock *stock)
{
    const struct value *asked = call_given(stock->call, "refresh");
    bool due = asked ? spells_true(asked) && !finding_recall(stock->call, REFRESHED)
                     : !map_get(stock->call->host->memo, REFRESHED);

    return !due || stock_refresh(stock->call, stock->manager);
}

void stock_make_refresh_due(const struct call *call)
{
    finding_drop(call, REFRESHED);
    if (call->host->memo)
        map_remove(call->host->memo, REFRESHED);
}

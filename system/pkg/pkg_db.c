#include "system/pkg/pkg_db.h"

#include "common/value/change.h"
#include "highstate/result.h"
#include "system/run_cache.h"

#define PKG_DB "pkg.db"
#define HOLDS "pkg.holds"
#define REFRESHED "pkg.refreshed"

static struct value *ask_once(struct call *call, const char *key, struct value *(*ask)(struct call *))
{
    struct value *answer = run_cache_get(call, key);

    if (!answer) {
        answer = ask(call);
        run_cache_put(call, key, answer);
    }
    return answer;
}

static bool count(struct pkg_db *db, struct call *call)
{
    struct value *found = ask_once(call, PKG_DB, db->manager->read_db);

    if (found) {
        db->installed = map_get(found, "installed");
        db->removed = map_within(found, "removed");
        db->to_purge = map_within(found, "to_purge");
    }
    return found;
}

struct pkg_db *pkg_db_open(struct call *call)
{
    struct pkg_db *db = arena_alloc(call->arena, sizeof *db);

    *db = (struct pkg_db){call, pkg_manager_find(call), pkg_options_read(call)};
    if (!db->manager || !count(db, call))
        return NULL;
    db->installed_before = db->installed;
    db->removed_before = db->removed;
    return db;
}

bool pkg_db_reread(struct pkg_db *db, bool succeeded)
{
    struct call counting = *db->call;
    struct error lesser;

    if (!succeeded)
        counting.err = &lesser;
    run_cache_remove(db->call, PKG_DB);
    run_cache_remove(db->call, HOLDS);
    return count(db, &counting) && succeeded;
}

static const char *version_in(struct arena *arena, const struct value *packages, const char *name)
{
    return strlist_join(strlist_from(arena, map_get(packages, name)), ",");
}

static struct value *differences(struct arena *arena, const struct value *before, const struct value *after)
{
    struct value *names = map_keys(arena, before);
    struct value *changes = value_map(arena);

    list_extend(names, map_keys(arena, after));
    for (size_t i = 0; i < names->count; i++) {
        const char *name = strlist_at(names, i);
        const char *old = version_in(arena, before, name);
        const char *new = version_in(arena, after, name);

        if (!str_is(old, new))
            map_set(changes, name, change_old_new_text(arena, old, new));
    }
    return map_sorted(arena, changes);
}

struct value *pkg_db_changes(const struct pkg_db *db)
{
    return differences(db->call->arena, db->installed_before, db->installed);
}

struct value *pkg_db_removal_changes(const struct pkg_db *db, bool purged)
{
    struct value *installed = pkg_db_changes(db);
    struct value *removed = differences(db->call->arena, db->removed_before, db->removed);
    struct value *both = value_map(db->call->arena);

    if (!purged || !db->manager->splits_purges || (!installed->count && !removed->count))
        return installed;
    map_set(both, "removed", removed);
    map_set(both, "installed", installed);
    return both;
}

const char *pkg_db_version(const struct pkg_db *db, const char *name)
{
    return version_in(db->call->arena, db->installed, name);
}

const char *pkg_db_newer(const struct pkg_db *db, const struct value *candidates, const char *name)
{
    const char *candidate = map_cstring(candidates, name);
    const struct value *have = map_get(db->installed, name);

    if (!candidate)
        return "";
    return have && db->manager->order(db->call->arena, strlist_at(have, have->count - 1), candidate) >= 0
               ? ""
               : candidate;
}

struct value *pkg_db_candidates(const struct pkg_db *db, const struct value *names)
{
    if (!tool_check_names(db->call, names))
        return NULL;
    return names->count ? PKG_MANAGER_CALL(db->manager, candidates, db->call, &db->options, names)
                        : value_map(db->call->arena);
}

struct value *pkg_db_versions(const struct pkg_db *db, const struct value *names, bool by_repo)
{
    if (!tool_check_names(db->call, names))
        return NULL;
    return names->count ? PKG_MANAGER_CALL(db->manager, versions, db->call, &db->options, names, by_repo)
                        : value_map(db->call->arena);
}

const struct value *pkg_db_holds(const struct pkg_db *db)
{
    const struct value *holds =
        db->manager->holds ? ask_once(db->call, HOLDS, db->manager->holds) : value_map(db->call->arena);

    return holds ? map_keys(db->call->arena, holds) : NULL;
}

const char *pkg_db_hold_name(const struct pkg_db *db, const char *name)
{
    return db->manager->bare_name_is_any ? pkg_manager_bare_name(db->manager, db->call->arena, name) : name;
}

bool pkg_db_set_held(const struct pkg_db *db, const char *name, bool held)
{
    run_cache_remove(db->call, HOLDS);
    name = pkg_db_hold_name(db, name);
    if (!tool_check_name(db->call, name) || !PKG_MANAGER_CALL(db->manager, set_held, db->call, name, held))
        return false;

    /* Of a name that it does not know, dnf says so and succeeds. */
    const struct value *holds = pkg_db_holds(db);

    return holds &&
           (strlist_has(holds, name) == held ||
            error_set(db->call->err, "Package %s could not be %s", name, held ? "held" : "released"));
}

struct value *pkg_db_ensure_hold(const struct pkg_db *db, const char *name, bool held)
{
    struct arena *arena = db->call->arena;
    const struct value *holds = pkg_db_holds(db);
    const char *negation = held ? "" : "not ";
    struct value *result;

    if (!holds)
        return NULL;

    bool was_held = strlist_has(holds, pkg_db_hold_name(db, name));

    if (was_held == held)
        result = result_new(arena, RESULT_GOOD, "Package %s is already set %sto be held.", name, negation);
    else if (call_is_test(db->call))
        result = result_new(arena, RESULT_PENDING, "Package %s is set %sto be held.", name, negation);
    else if (pkg_db_set_held(db, name, held))
        result =
            result_new(arena, RESULT_GOOD, "Package %s is %s being held.", name, held ? "now" : "no longer");
    else
        return NULL;
    if (was_held != held)
        map_set(result, "changes",
                change_old_new_text(arena, held ? db->manager->unheld : "hold",
                                    held ? "hold" : db->manager->unheld));
    map_set_text(result, "name", name);
    return result;
}

struct value *pkg_db_refresh(struct call *call, const struct package_manager *manager)
{
    struct pkg_options options = pkg_options_read(call);
    struct value *result = manager->refresh ? manager->refresh(call, &options) : value_null();

    if (result && call->host->run.context)
        map_set(call->host->run.context, REFRESHED, value_bool(true));
    if (result)
        run_cache_put(call, REFRESHED, value_bool(true));
    return result;
}

bool pkg_db_refresh_if_due(const struct pkg_db *db)
{
    const struct value *asked = call_given(db->call, "refresh");
    bool due = asked ? value_reads_true(asked) && !run_cache_get(db->call, REFRESHED)
                     : !map_get(db->call->host->run.context, REFRESHED);

    return !due || pkg_db_refresh(db->call, db->manager);
}

void pkg_db_make_refresh_due(const struct call *call)
{
    run_cache_remove(call, REFRESHED);
    if (call->host->run.context)
        map_remove(call->host->run.context, REFRESHED);
}

#include "modules/states/pkg/install.h"

#include "common/value/change.h"
#include "modules/states/common/report.h"
#include "system/pkg/info.h"

/* Beyond these, Salt's comments count packages rather than name them. */
enum {
    LONGEST_INSTALLED_SUMMARY = 19,
    MOST_NAMED_AS_INSTALLED = 20,
    MOST_NAMED_AS_CURRENT = 10,
};

struct value *pkg_problem(const struct call *call, const char *doing, const struct value *changes)
{
    return state_changes(
        state_failed(call, "Problem encountered %s package(s). Additional info follows:\n\nerrors:\n    - %s",
                     doing, strlist_join(strlist_split_at(call->arena, call->err->text, "\n"), "\n      ")),
        changes);
}

static const char *summary(struct arena *arena, const struct pkg_specs *specs)
{
    struct value *words = value_list(arena);

    for (size_t i = 0; i < specs->count; i++) {
        const struct pkg_spec *spec = &specs->items[i];
        const char *conditions = spec->conditions && !spec->file ? spec->conditions : "";

        list_append(words, value_printf(arena, "%s%s%s", spec->name, strchr("<>=!", *conditions) ? "" : "=",
                                        conditions));
    }
    return strlist_join(words, ", ");
}

static const char *counted(struct arena *arena, size_t count)
{
    return arena_printf(arena, "%zu targeted %s", count, count == 1 ? "package was" : "packages were");
}

static struct value *predicted_changes(const struct pkg_db *db, struct pkg_specs *targets)
{
    struct arena *arena = db->call->arena;
    struct value *changes = value_map(arena);

    /* An earlier state may bring the repository, so what is not available yet is no failure. */
    pkg_specs_choose_versions(db, targets);
    for (size_t i = 0; i < targets->count; i++) {
        const struct pkg_spec *spec = &targets->items[i];

        map_set(changes, spec->name,
                change_old_new_text(arena, pkg_db_version(db, spec->name),
                                    spec->version ? spec->version : "installed"));
    }
    return changes;
}

static struct value *predict_install(const struct pkg_db *db, struct pkg_specs *specs, bool again)
{
    struct arena *arena = db->call->arena;
    struct pkg_specs *missing = pkg_specs_select(db, specs, false);
    const struct pkg_specs *present = pkg_specs_select(db, specs, true);
    struct value *comments = value_list(arena);

    if (missing->count)
        COMMENT_ADD(comments, "Would install or update: %s",
                    strlist_join(pkg_specs_names(arena, missing), ", "));
    if (again && present->count)
        COMMENT_ADD(comments, "Would reinstall: %s", summary(arena, present));
    return state_report(db->call, comments, predicted_changes(db, again ? specs : missing));
}

static void tell_of_present(struct value *comments, const struct pkg_specs *present)
{
    if (present->count > MOST_NAMED_AS_INSTALLED)
        COMMENT_ADD(comments, "%s already installed", counted(comments->arena, present->count));
    else if (present->count)
        COMMENT_ADD(comments, "Already installed: %s", summary(comments->arena, present));
}

static struct value *install(struct pkg_db *db, struct pkg_specs *specs, bool again)
{
    struct arena *arena = db->call->arena;
    struct pkg_specs *missing = pkg_specs_select(db, specs, false);
    const struct pkg_specs *present = pkg_specs_select(db, specs, true);

    if (!pkg_specs_install(db, again ? specs : missing, again))
        return pkg_problem(db->call, "installing", pkg_db_changes(db));

    const struct pkg_specs *failed = pkg_specs_select(db, missing, false);
    const struct pkg_specs *done = pkg_specs_select(db, missing, true);
    struct value *comments = value_list(arena);
    struct value *changes = pkg_db_changes(db);

    if (failed->count)
        COMMENT_ADD(comments, "Could not install or update: %s", summary(arena, failed));
    if (strlen(summary(arena, done)) > LONGEST_INSTALLED_SUMMARY)
        COMMENT_ADD(comments, "%s installed/updated.", counted(arena, done->count));
    else if (done->count)
        COMMENT_ADD(comments, "Installed or updated: %s", summary(arena, done));
    for (size_t i = 0; again && i < present->count; i++) {
        const char *name = present->items[i].name;

        COMMENT_ADD(comments, "Package %s was reinstalled.", name);
        if (!map_get(changes, name))
            map_set(changes, name,
                    change_old_new_text(arena, pkg_db_version(db, name), pkg_db_version(db, name)));
    }
    if (!again)
        tell_of_present(comments, present);

    struct value *result = state_report(db->call, comments, changes);

    result_set_kind(result, failed->count ? RESULT_FAILED : RESULT_GOOD);
    return result;
}

static void add_hold(struct value *result, const char *name, const struct value *hold)
{
    struct arena *arena = result->arena;
    const char *comment = map_cstring(result, "comment");
    struct value *change = map_get(result_changes(result), name);

    map_set(result, "comment",
            value_printf(arena, "%s%s\n%s", comment, str_ends(comment, ".") ? "" : ".",
                         map_cstring(hold, "comment")));
    if (!result_has_changes(hold))
        return;
    result_set_kind(result, result_kind(hold));
    if (change)
        map_set(change, "new",
                value_printf(arena, "%s\n%s", map_cstring(change, "new"),
                             map_cstring(result_changes(hold), "new")));
    else
        state_change(result, name, result_changes(hold));
}

static struct value *with_holds(const struct pkg_db *db, const struct pkg_specs *specs, struct value *result)
{
    const struct value *held = call_given(db->call, "hold");

    for (size_t i = 0; held && result_kind(result) != RESULT_FAILED && i < specs->count; i++) {
        const struct value *hold = pkg_db_ensure_hold(db, specs->items[i].name, value_truthy(held));

        if (!hold)
            return state_changes(state_failed(db->call, "Could not change a hold: %s", db->call->err->text),
                                 result_changes(result));
        add_hold(result, specs->items[i].name, hold);
    }
    return result;
}

static bool asks_for_versions(const struct pkg_specs *specs)
{
    return pkg_specs_have_conditions(specs) && !specs->items[0].file;
}

/*
 * The packages that are missing, and with `pkg_verify` those whose files have changed since they were
 * installed.
 */
static struct pkg_specs *missing_or_altered(const struct pkg_db *db, const struct pkg_specs *specs)
{
    struct arena *arena = db->call->arena;
    const struct value *given = call_value(db->call, "pkg_verify");
    const struct pkg_specs *present = pkg_specs_select(db, specs, true);
    struct pkg_specs *chosen = pkg_specs_select(db, specs, false);
    struct value *options = value_map(arena);

    for (size_t i = 0; given->type == VALUE_LIST && i < given->count; i++) {
        if (given->items[i]->type == VALUE_MAP)
            map_update(options, given->items[i]);
    }
    for (size_t i = 0; value_truthy(given) && i < present->count; i++) {
        const struct value *altered = pkg_altered_files(db, STRLIST(arena, present->items[i].name), options);

        if (!altered)
            return NULL;
        if (!altered->count)
            continue;
        chosen->items[chosen->count] = present->items[i];
        /* It is the installed version that is corrected. */
        if (!present->items[i].conditions && !strchr(pkg_db_version(db, present->items[i].name), ','))
            chosen->items[chosen->count].conditions = pkg_db_version(db, present->items[i].name);
        chosen->count++;
    }
    return chosen;
}

/* A reinstallation leaves a changed configuration file as it is. */
static struct value *verified(const struct pkg_db *db, const struct pkg_specs *specs, struct value *result)
{
    const struct pkg_specs *left = result_kind(result) == RESULT_GOOD ? missing_or_altered(db, specs) : NULL;

    if (!left || !left->count)
        return result;
    return state_changes(state_failed(db->call, "Reinstalling did not put right the files of: %s",
                                      strlist_join(pkg_specs_names(result->arena, left), ", ")),
                         result_changes(result));
}

struct value *pkg_installed(struct call *call)
{
    struct pkg_db *db = pkg_db_open(call);
    struct pkg_specs *specs = db ? pkg_specs_read(db, call_value(call, "sources")) : NULL;
    bool again = call_bool(call, "reinstall");

    if (!specs)
        return NULL;
    if (!specs->count)
        return state_good(call, "No package is named");

    bool versioned = asks_for_versions(specs);

    specs->rules.allow_updates = call_bool(call, "allow_updates") && versioned;
    if (!pkg_specs_resolve_latest(db, specs))
        return NULL;

    struct pkg_specs *due = again ? specs : missing_or_altered(db, specs);

    if (!due)
        return NULL;
    if (!due->count)
        return with_holds(db, specs,
                          state_good(call, "The packages are already installed%s",
                                     versioned ? " at the wanted versions" : ""));
    if (due->count > pkg_specs_select(db, specs, false)->count)
        return with_holds(db, specs,
                          call_is_test(call) ? predict_install(db, due, true)
                                             : verified(db, due, install(db, due, true)));
    return with_holds(db, specs,
                      call_is_test(call) ? predict_install(db, specs, false) : install(db, specs, false));
}

static struct value *all_current(const struct call *call, const struct value *names)
{
    if (names->count > MOST_NAMED_AS_CURRENT)
        return state_good(call, "All %u packages are at their latest versions", names->count);
    if (names->count > 1)
        return state_good(call, "Already at their latest versions: %s", strlist_join(names, ", "));
    return state_good(call, "%s is already at its latest version", strlist_at(names, 0));
}

static struct value *upgrade(struct pkg_db *db, struct pkg_specs *behind, const struct value *current)
{
    struct call *call = db->call;
    bool test = call_is_test(call);
    struct value *comments = value_list(call->arena);

    if (!test && !pkg_specs_install(db, behind, false))
        return pkg_problem(call, "installing", pkg_db_changes(db));

    const struct value *left =
        strlist_distinct(pkg_specs_names(call->arena, pkg_specs_select(db, behind, false)));
    const struct value *done =
        strlist_distinct(pkg_specs_names(call->arena, pkg_specs_select(db, behind, true)));

    if (left->count)
        COMMENT_ADD(comments, "%s: %s", test ? "Would install or upgrade" : "Could not upgrade",
                    strlist_join(left, ", "));
    if (done->count)
        COMMENT_ADD(comments, "Installed or upgraded: %s", strlist_join(done, ", "));
    if (current->count > MOST_NAMED_AS_CURRENT)
        COMMENT_ADD(comments, "%u packages %s already up-to-date", current->count, test ? "are" : "were");
    else if (current->count)
        COMMENT_ADD(comments, "Already at their latest versions: %s", strlist_join(current, ", "));
    if (test)
        return state_report(call, comments, predicted_changes(db, behind));
    return state_changes(
        result_new(call->arena, left->count ? RESULT_FAILED : RESULT_GOOD, "%s", strlist_join(comments, " ")),
        pkg_db_changes(db));
}

struct value *pkg_latest(struct call *call)
{
    struct pkg_db *db = pkg_db_open(call);
    struct pkg_specs *specs = db ? pkg_specs_read(db, NULL) : NULL;

    if (!specs)
        return NULL;
    if (!specs->count)
        return state_good(call, "No package is named");
    for (size_t i = 0; i < specs->count; i++)
        specs->items[i].conditions = "latest";
    if (!pkg_specs_resolve_latest(db, specs))
        return state_failed(call, "Could not look up the latest versions: %s", call->err->text);

    struct pkg_specs *behind = pkg_specs_select(db, specs, false);
    const struct value *current =
        strlist_distinct(pkg_specs_names(call->arena, pkg_specs_select(db, specs, true)));

    for (size_t i = 0; !call_is_test(call) && i < behind->count; i++) {
        if (!behind->items[i].conditions)
            return state_failed(call, "The repositories have no package '%s'", behind->items[i].name);
    }
    return behind->count ? upgrade(db, behind, current) : all_current(call, current);
}

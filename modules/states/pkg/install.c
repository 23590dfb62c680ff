#include "modules/states/pkg/install.h"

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
                     doing, words_join(words_split_at(call->arena, call->err->text, "\n"), "\n      ")),
        changes);
}

static const char *summary(struct arena *arena, const struct wishes *wishes)
{
    struct value *words = value_list(arena);

    for (size_t i = 0; i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];
        const char *conditions = wish->conditions && !wish->file ? wish->conditions : "";

        list_append(words, value_printf(arena, "%s%s%s", wish->name, strchr("<>=!", *conditions) ? "" : "=",
                                        conditions));
    }
    return words_join(words, ", ");
}

static const char *counted(struct arena *arena, size_t count)
{
    return arena_printf(arena, "%zu targeted %s", count, count == 1 ? "package was" : "packages were");
}

static struct value *predicted_changes(const struct stock *stock, struct wishes *targets)
{
    struct arena *arena = stock->call->arena;
    struct value *changes = value_map(arena);

    /* An earlier state may bring the repository, so what is not on offer yet is no failure. */
    wishes_choose_versions(stock, targets);
    for (size_t i = 0; i < targets->count; i++) {
        const struct wish *wish = &targets->items[i];

        map_set(changes, wish->name,
                old_and_new_text(arena, stock_version(stock, wish->name),
                                 wish->version ? wish->version : "installed"));
    }
    return changes;
}

static struct value *predict_install(const struct stock *stock, struct wishes *wishes, bool again)
{
    struct arena *arena = stock->call->arena;
    struct wishes *missing = wishes_select(stock, wishes, false);
    const struct wishes *present = wishes_select(stock, wishes, true);
    struct value *comments = value_list(arena);

    if (missing->count)
        COMMENT_ADD(comments, "The following packages would be installed/updated: %s",
                    words_join(wishes_names(arena, missing), ", "));
    if (again && present->count)
        COMMENT_ADD(comments, "The following packages would be reinstalled: %s", summary(arena, present));
    return state_report(stock->call, comments, predicted_changes(stock, again ? wishes : missing));
}

static void tell_of_present(struct value *comments, const struct wishes *present)
{
    if (present->count > MOST_NAMED_AS_INSTALLED)
        COMMENT_ADD(comments, "%s already installed", counted(comments->arena, present->count));
    else if (present->count)
        COMMENT_ADD(comments, "The following packages were already installed: %s",
                    summary(comments->arena, present));
}

static struct value *install(struct stock *stock, struct wishes *wishes, bool again)
{
    struct arena *arena = stock->call->arena;
    struct wishes *missing = wishes_select(stock, wishes, false);
    const struct wishes *present = wishes_select(stock, wishes, true);

    if (!wishes_install(stock, again ? wishes : missing, again))
        return pkg_problem(stock->call, "installing", stock_changes(stock));

    const struct wishes *failed = wishes_select(stock, missing, false);
    const struct wishes *done = wishes_select(stock, missing, true);
    struct value *comments = value_list(arena);
    struct value *changes = stock_changes(stock);

    if (failed->count)
        COMMENT_ADD(comments, "The following packages failed to install/update: %s", summary(arena, failed));
    if (strlen(summary(arena, done)) > LONGEST_INSTALLED_SUMMARY)
        COMMENT_ADD(comments, "%s installed/updated.", counted(arena, done->count));
    else if (done->count)
        COMMENT_ADD(comments, "The following packages were installed/updated: %s", summary(arena, done));
    for (size_t i = 0; again && i < present->count; i++) {
        const char *name = present->items[i].name;

        COMMENT_ADD(comments, "Package %s was reinstalled.", name);
        if (!map_get(changes, name))
            map_set(changes, name,
                    old_and_new_text(arena, stock_version(stock, name), stock_version(stock, name)));
    }
    if (!again)
        tell_of_present(comments, present);

    struct value *result = state_report(stock->call, comments, changes);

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

static struct value *with_holds(const struct stock *stock, const struct wishes *wishes, struct value *result)
{
    const struct value *held = call_given(stock->call, "hold");

    for (size_t i = 0; held && result_kind(result) != RESULT_FAILED && i < wishes->count; i++) {
        const struct value *hold = stock_settle_hold(stock, wishes->items[i].name, value_truthy(held));

        if (!hold)
            return state_changes(
                state_failed(stock->call, "An error was encountered while holding/unholding package(s): %s",
                             stock->call->err->text),
                result_changes(result));
        add_hold(result, wishes->items[i].name, hold);
    }
    return result;
}

static bool asks_for_versions(const struct wishes *wishes)
{
    return wishes_have_conditions(wishes) && !wishes->items[0].file;
}

/* Those that are missing, and by `pkg_verify` those whose files are not as they were installed. */
static struct wishes *missing_or_altered(const struct stock *stock, const struct wishes *wishes)
{
    struct arena *arena = stock->call->arena;
    const struct value *given = call_value(stock->call, "pkg_verify");
    const struct wishes *present = wishes_select(stock, wishes, true);
    struct wishes *chosen = wishes_select(stock, wishes, false);
    struct value *options = value_map(arena);

    for (size_t i = 0; given->type == VALUE_LIST && i < given->count; i++) {
        if (given->items[i]->type == VALUE_MAP)
            map_update(options, given->items[i]);
    }
    for (size_t i = 0; value_truthy(given) && i < present->count; i++) {
        const struct value *altered = pkg_altered_files(stock, WORDS(arena, present->items[i].name), options);

        if (!altered)
            return NULL;
        if (!altered->count)
            continue;
        chosen->items[chosen->count] = present->items[i];
        /* It is the installed version that is put right. */
        if (!present->items[i].conditions && !strchr(stock_version(stock, present->items[i].name), ','))
            chosen->items[chosen->count].conditions = stock_version(stock, present->items[i].name);
        chosen->count++;
    }
    return chosen;
}

/* A reinstallation leaves a changed configuration file as it is. */
static struct value *verified(const struct stock *stock, const struct wishes *wishes, struct value *result)
{
    const struct wishes *left = result_kind(result) == RESULT_GOOD ? missing_or_altered(stock, wishes) : NULL;

    if (!left || !left->count)
        return result;
    return state_changes(state_failed(stock->call, "Reinstalling did not put right the files of: %s",
                                      words_join(wishes_names(result->arena, left), ", ")),
                         result_changes(result));
}

struct value *pkg_installed(struct call *call)
{
    struct stock *stock = stock_open(call);
    struct wishes *wishes = stock ? wishes_read(stock, call_value(call, "sources")) : NULL;
    bool again = call_bool(call, "reinstall");

    if (!wishes)
        return NULL;
    if (!wishes->count)
        return state_good(call, "No packages to install provided");

    bool versioned = asks_for_versions(wishes);

    wishes->rules.allow_updates = call_bool(call, "allow_updates") && versioned;
    if (!wishes_resolve_latest(stock, wishes))
        return NULL;

    struct wishes *due = again ? wishes : missing_or_altered(stock, wishes);

    if (!due)
        return NULL;
    if (!due->count)
        return with_holds(stock, wishes,
                          state_good(call, "All specified packages are already installed%s",
                                     versioned ? " and are at the desired version" : ""));
    if (due->count > wishes_select(stock, wishes, false)->count)
        return with_holds(stock, wishes,
                          call_is_dry(call) ? predict_install(stock, due, true)
                                            : verified(stock, due, install(stock, due, true)));
    return with_holds(stock, wishes,
                      call_is_dry(call) ? predict_install(stock, wishes, false)
                                        : install(stock, wishes, false));
}

static struct value *all_current(const struct call *call, const struct value *names)
{
    if (names->count > MOST_NAMED_AS_CURRENT)
        return state_good(call, "All %u packages are up-to-date.", names->count);
    if (names->count > 1)
        return state_good(call, "All packages are up-to-date (%s).", words_join(names, ", "));
    return state_good(call, "Package %s is already up-to-date", word_at(names, 0));
}

static struct value *upgrade(struct stock *stock, struct wishes *behind, const struct value *current)
{
    struct call *call = stock->call;
    bool dry = call_is_dry(call);
    struct value *comments = value_list(call->arena);

    if (!dry && !wishes_install(stock, behind, false))
        return pkg_problem(call, "installing", stock_changes(stock));

    const struct value *left = words_distinct(wishes_names(call->arena, wishes_select(stock, behind, false)));
    const struct value *done = words_distinct(wishes_names(call->arena, wishes_select(stock, behind, true)));

    if (left->count)
        COMMENT_ADD(comments, "The following packages %s: %s",
                    dry ? "would be installed/upgraded" : "failed to update", words_join(left, ", "));
    if (done->count)
        COMMENT_ADD(comments, "The following packages were successfully installed/upgraded: %s",
                    words_join(done, ", "));
    if (current->count > MOST_NAMED_AS_CURRENT)
        COMMENT_ADD(comments, "%u packages %s already up-to-date", current->count, dry ? "are" : "were");
    else if (current->count)
        COMMENT_ADD(comments, "The following packages %s already up-to-date: %s", dry ? "are" : "were",
                    words_join(current, ", "));
    if (dry)
        return state_report(call, comments, predicted_changes(stock, behind));
    return state_changes(
        result_new(call->arena, left->count ? RESULT_FAILED : RESULT_GOOD, "%s", words_join(comments, " ")),
        stock_changes(stock));
}

struct value *pkg_latest(struct call *call)
{
    struct stock *stock = stock_open(call);
    struct wishes *wishes = stock ? wishes_read(stock, NULL) : NULL;

    if (!wishes)
        return NULL;
    if (!wishes->count)
        return state_good(call, "No packages to install provided");
    for (size_t i = 0; i < wishes->count; i++)
        wishes->items[i].conditions = "latest";
    if (!wishes_resolve_latest(stock, wishes))
        return state_failed(call,
                            "An error was encountered while checking the newest available version of "
                            "package(s): %s",
                            call->err->text);

    struct wishes *behind = wishes_select(stock, wishes, false);
    const struct value *current =
        words_distinct(wishes_names(call->arena, wishes_select(stock, wishes, true)));

    for (size_t i = 0; !call_is_dry(call) && i < behind->count; i++) {
        if (!behind->items[i].conditions)
            return state_failed(call, "No information found for '%s'.", behind->items[i].name);
    }
    return behind->count ? upgrade(stock, behind, current) : all_current(call, current);
}

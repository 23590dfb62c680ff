/* The state module git: Git repositories and their settings. */
#include "system/git.h"

#include "common/value/change.h"
#include "modules/states/common/report.h"
#include "modules/states/git/checkout.h"
#include "system/file/path.h"

static struct value *git_cloned(struct call *call)
{
    const char *wanted = argument_text(call, "branch");
    struct value *flags = value_list(call->arena);
    struct checkout job;

    if (!checkout_start(call, "origin", &job) || (wanted && !tool_check_name(call, wanted)))
        return NULL;
    strlist_add_option(flags, "--branch", wanted);
    if (!checkout_exists(&job, false)) {
        if (!checkout_is_empty(call->arena, job.target))
            return call_fail(call, "%s is neither empty nor a git repository", job.target);
        return checkout_result(&job, checkout_clone(&job, flags, false));
    }

    const char *branch = wanted ? GIT(&job.git, "symbolic-ref", "--short", "HEAD") : NULL;

    if (!wanted || str_is(wanted, branch))
        return state_good(call, "Repository already exists at %s", job.target);
    if (!call_is_test(call) && !GIT(&job.git, "checkout", wanted, "--"))
        return NULL;
    return state_change(
        state_changed(call, "Branch %s changed to '%s'", state_tense(call, "would be", "was"), wanted),
        "branch", change_old_new_text(call->arena, branch, wanted));
}

static struct value *git_present(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");
    const char *sharing = str_of(call->arena, call_given(call, "shared"));
    bool is_bare = call_bool(call, "bare");
    struct value *words = STRLIST(call->arena, "init", is_bare ? "--bare" : NULL);
    struct value *changes = value_map(call->arena);
    struct git git = git_at(call, NULL);

    if (!path || !tool_check_path(call, argument_text(call, "user"), path) ||
        !tool_check_path(call, argument_text(call, "user"), argument_text(call, "separate_git_dir")))
        return NULL;
    if (file_exists(path_join(call->arena, path, is_bare ? "HEAD" : ".git")))
        return state_good(call, "%s is a repository already", path);
    if (!checkout_is_empty(call->arena, path)) {
        if (!call_bool(call, "force"))
            return call_fail(
                call, "%s is neither empty nor a git repository. To remove what it holds, set force: True",
                path);
        if (!checkout_empty_directory(call, path))
            return NULL;
        map_set(changes, "forced init", value_bool(true));
    }
    /* git reads a number as octal, and YAML has taken the 0 from 0660. */
    if (sharing)
        list_append(words, value_printf(call->arena,
                                        value_is(call_value(call, "shared"), VALUE_INT) ? "--shared=0%s"
                                                                                        : "--shared=%s",
                                        sharing));
    strlist_add_option(words, "--template", argument_text(call, "template"));
    strlist_add_option(words, "--separate-git-dir", argument_text(call, "separate_git_dir"));
    if (!call_is_test(call) && !git_run(&git, STRLIST_ADD(words, "--", path)))
        return NULL;
    map_set_text(changes, "new", path);
    return state_changes(state_changed(call, "%s %srepository in %s",
                                       state_tense(call, "Would initialize", "Initialized"),
                                       is_bare ? "bare " : "", path),
                         changes);
}

static bool find_settings(struct call *call, struct git *git)
{
    *git = git_at(call, call_bool(call, "global") || !call_given(call, "repo") ? NULL
                                                                               : path_argument(call, "repo"));
    return git->dir || call_bool(call, "global") ||
           error_set(call->err, "repo must name a repository, unless global is True");
}

/* Under test=True, an earlier state may be the one that makes the repository. */
static struct value *settings_now(const struct git *git, const char *action, const char *key,
                                  const char *value_regex)
{
    if (call_is_test(git->call) && ((git->dir && !file_exists(git->dir)) || !tool_exists(git->call, "git")))
        return value_map(git->call->arena);
    return git_config_find(git, action, key, value_regex);
}

static struct value *git_config_set(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *wanted = git_config_values(call);
    struct git git;
    const struct value *found =
        wanted && find_settings(call, &git) ? settings_now(&git, "--get-all", name, NULL) : NULL;
    const struct value *now = map_get(found, name);

    if (!found)
        return NULL;
    if (now && value_equal(now, wanted))
        return state_good(call, "'%s' is already as it should be", name);
    if (!call_is_test(call) && !git_config_replace(&git, name, wanted))
        return NULL;
    return state_change(state_changed(call, "'%s' %s changed", name, state_tense(call, "would be", "was")),
                        name, change_old_new(call->arena, now, wanted));
}

/* `name` is a regular expression for whole keys. */
static struct value *git_config_unset(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *value_regex = call_cstring(call, "value_regex");
    const char *pattern =
        arena_printf(call->arena, "%s%s%s", *name == '^' ? "" : "^", name, str_ends(name, "$") ? "" : "$");
    struct git git;
    const struct value *found =
        find_settings(call, &git) ? settings_now(&git, "--get-regexp", pattern, value_regex) : NULL;

    if (!found || !found->count)
        return found ? state_good(call, "No matching keys are set") : NULL;
    for (size_t i = 0; !call_bool(call, "all") && i < found->count; i++) {
        if (found->entries[i].value->count > 1)
            return call_fail(call, "%s has several values that match. Set 'all' to True to remove them",
                             map_key_text(found, i));
    }
    for (size_t i = 0; !call_is_test(call) && i < found->count; i++) {
        if (!git_config(&git, STRLIST(call->arena, "--unset-all", "--", map_key_text(found, i), value_regex)))
            return NULL;
    }
    return state_changes(
        state_changed(call, "Value(s) %s unset", state_tense(call, "would be", "successfully")), found);
}

/* clang-format off */
#define SETTING                                 \
    OPTIONAL("repo", PARAM_CSTRING, "None"),    \
    GIT_USER,                                   \
    GIT_ENCODING,                               \
    OPTIONAL("global", PARAM_BOOL, "False")

#define CHECKOUT                        \
    STATE_NAME,                         \
    REQUIRED("target", PARAM_CSTRING),  \
    GIT_USER,                           \
    GIT_IDENTITY,                       \
    GIT_HTTPS,                          \
    GIT_ENCODING

#define CHECKOUT_OPTIONS                                \
    OPTIONAL("remote", PARAM_CSTRING, "'origin'"),      \
    OPTIONAL("force_checkout", PARAM_BOOL, "False"),    \
    OPTIONAL("force_clone", PARAM_BOOL, "False"),       \
    OPTIONAL("submodules", PARAM_BOOL, "False")
/* clang-format on */

static const struct function functions[] = {
    {"latest", git_latest,
     PARAMS(CHECKOUT, CHECKOUT_OPTIONS, OPTIONAL("rev", PARAM_CSTRING, "'HEAD'"),
            OPTIONAL("branch", PARAM_CSTRING, "None"), OPTIONAL("update_head", PARAM_BOOL, "True"),
            OPTIONAL("force_fetch", PARAM_BOOL, "False"), OPTIONAL("force_reset", PARAM_ANY, "False"),
            OPTIONAL("bare", PARAM_BOOL, "False"), OPTIONAL("mirror", PARAM_BOOL, "False"),
            OPTIONAL("fetch_tags", PARAM_BOOL, "True"), OPTIONAL("sync_tags", PARAM_BOOL, "True"),
            OPTIONAL("depth", PARAM_INT, "None"), OPTIONAL("refspec_branch", PARAM_CSTRING, "'*'"),
            OPTIONAL("refspec_tag", PARAM_CSTRING, "'*'")),
     "Clone a repository, and keep it at a branch, tag or commit."},
    {"detached", git_detached,
     PARAMS(CHECKOUT, CHECKOUT_OPTIONS, REQUIRED("rev", PARAM_CSTRING),
            OPTIONAL("fetch_remote", PARAM_BOOL, "True"), OPTIONAL("hard_reset", PARAM_BOOL, "False")),
     "As latest, but on no branch."},
    {"cloned", git_cloned, PARAMS(CHECKOUT, OPTIONAL("branch", PARAM_CSTRING, "None")),
     "Clone a repository once, and have a branch checked out."},
    {"present", git_present,
     PARAMS(STATE_NAME, OPTIONAL("force", PARAM_BOOL, "False"), OPTIONAL("bare", PARAM_BOOL, "True"),
            OPTIONAL("template", PARAM_CSTRING, "None"), OPTIONAL("separate_git_dir", PARAM_CSTRING, "None"),
            OPTIONAL("shared", PARAM_ANY, "None"), GIT_USER, GIT_ENCODING),
     "Have a repository."},
    {"config_set", git_config_set,
     PARAMS(STATE_NAME, OPTIONAL("value", PARAM_CSTRING, "None"), OPTIONAL("multivar", PARAM_ANY, "None"),
            SETTING),
     "Give a setting a value, or several."},
    {"config_unset", git_config_unset,
     PARAMS(STATE_NAME, OPTIONAL("value_regex", PARAM_CSTRING, "None"), SETTING,
            OPTIONAL("all", PARAM_BOOL, "False")),
     "Remove the settings whose names match."},
    {0},
};

const struct module state_git = {"git", functions};

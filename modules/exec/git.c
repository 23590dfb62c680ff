/* The execution module git: Git repositories. */
#include "system/git.h"

#include "common/format/shell.h"
#include "common/value/change.h"
#include "modules/exec/cp/cp.h"
#include "system/file/path.h"

/* `opts` or `git_opts`, each a list or a line. */
static bool add_options(struct call *call, struct value *words, const char *param)
{
    const struct value *given = call_value(call, param);
    const struct value *more = given->type == VALUE_LIST
                                   ? strlist_from(call->arena, given)
                                   : shell_split(call->arena, value_content(given), call->err);

    if (more)
        list_extend(words, more);
    return more != NULL;
}

/* `words` with the call's `opts` after them; and its `git_opts` go to `git`. */
static struct value *with_options(struct git *git, struct value *words)
{
    return add_options(git->call, git->command, "git_opts") && add_options(git->call, words, "opts") ? words
                                                                                                     : NULL;
}

static struct git git_in_cwd(struct call *call)
{
    return git_at(call, call_given(call, "cwd") ? path_argument(call, "cwd") : NULL);
}

static struct value *run_with_rev(const struct git *git, struct value *words, const char *rev)
{
    if (!words || (rev && !tool_check_name(git->call, rev)))
        return NULL;
    return text_or_failure(git->call, git_run(git, STRLIST_ADD(words, rev)));
}

/* Connects to the named remote, or else to the current branch's. */
static bool connect_to_remote(struct git *git, const char *remote)
{
    const char *url =
        argument_text(git->call, "https_user") ? GIT(git, "ls-remote", "--get-url", remote) : "";

    return url && git_connect(git, url, cp_saltenv(git->call));
}

static struct value *git_checkout(struct call *call)
{
    struct git git = git_in_cwd(call);

    return run_with_rev(
        &git,
        with_options(&git, STRLIST(call->arena, "checkout", call_bool(call, "force") ? "--force" : NULL)),
        argument_text(call, "rev"));
}

static struct value *git_clone(struct call *call)
{
    struct git git = git_at(call, NULL);
    struct value *words = with_options(&git, STRLIST(call->arena, "clone"));
    const char *cwd = path_argument(call, "cwd");
    const char *name = argument_text(call, "name");
    const char *target = !name ? cwd : *name == '/' ? name : path_join(call->arena, cwd, name);

    if (!words || !tool_check_path(call, argument_text(call, "user"), target) ||
        !git_connect(&git, call_cstring(call, "url"), cp_saltenv(call)))
        return NULL;
    return true_or_failure(git_run(&git, STRLIST_ADD(words, "--", git.url, target)));
}

static struct value *values_of(const struct git *git, bool wants_all)
{
    const struct value *found = git_config_find(git, "--get-all", call_cstring(git->call, "key"), NULL);

    if (!found || !found->count)
        return found ? value_null() : NULL;

    struct value *values = found->entries[0].value;

    return wants_all ? values : values->items[values->count - 1];
}

static struct value *git_config_get(struct call *call)
{
    struct git git = call_bool(call, "global") ? git_at(call, NULL) : git_in_cwd(call);

    return values_of(&git, call_bool(call, "all"));
}

static struct value *git_config_set(struct call *call)
{
    struct git git = call_bool(call, "global") ? git_at(call, NULL) : git_in_cwd(call);
    const struct value *values = git_config_values(call);
    const char *key = call_cstring(call, "key");

    if (!git.dir && !call_bool(call, "global"))
        return call_refuse(call, "cwd must name a repository, unless global is True");
    if (!values)
        return NULL;

    bool ok = call_bool(call, "add") && call_given(call, "value")
                  ? git_config(&git, STRLIST(call->arena, "--add", "--", key, strlist_at(values, 0))) != NULL
                  : git_config_replace(&git, key, values);

    return ok ? values_of(&git, true) : NULL;
}

static struct value *git_current_branch(struct call *call)
{
    struct git git = git_in_cwd(call);

    return run_with_rev(&git, STRLIST(call->arena, "rev-parse", "--abbrev-ref"), "HEAD");
}

static struct value *git_describe(struct call *call)
{
    struct git git = git_in_cwd(call);

    return run_with_rev(&git, STRLIST(call->arena, "describe", "--always"), call_cstring(call, "rev"));
}

/* Each line is " FLAG SUMMARY FROM -> TO", as the manual of git-fetch has it. */
static struct value *fetched_refs(struct arena *arena, const char *output)
{
    static const struct {
        const char *summary;
        const char *key;
    } kinds[] = {
        {"[new branch]", "new branches"}, {"[new tag]", "new tags"}, {"[tag update]", "updated tags"}};
    const struct value *lines = strlist_split_at(arena, output, "\n");
    struct value *changes = value_map(arena);

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = strlist_at(lines, i);
        const char *summary = strstr(line, " -> ") && *line == ' ' ? line + strlen(" * ") : "";
        const struct value *fields = strlist_split(arena, summary);
        const struct value *range = strlist_split_at(arena, strlist_at(fields, 0), ".");

        for (size_t j = 0; j < COUNT_OF(kinds); j++) {
            if (str_starts(summary, kinds[j].summary))
                list_append_text(list_within(changes, kinds[j].key), strlist_at(fields, 2));
        }
        if (range->count == 2)
            map_set(map_within(changes, "updated branches"), strlist_at(fields, 1),
                    change_old_new_text(arena, strlist_at(range, 0), strlist_at(range, 1)));
    }
    return changes;
}

static struct value *git_fetch(struct call *call)
{
    struct git git = git_in_cwd(call);
    struct value *words =
        with_options(&git, STRLIST(call->arena, "fetch", call_bool(call, "force") ? "--force" : NULL));
    struct value *names = STRLIST(call->arena, argument_text(call, "remote"));
    struct process_result result;

    list_extend(names, argument_strlist(call, "refspecs"));
    if (!words || !tool_check_names(call, names) || !connect_to_remote(&git, argument_text(call, "remote")))
        return NULL;
    list_extend(words, names);
    if (!git_try(&git, words, &result))
        return NULL;
    return result.status == 0 ? fetched_refs(call->arena, result.err.data)
                              : call_fail(call, "git fetch failed: %s", str_trimmed(call->arena, result.err));
}

/* pull and reset, which may need the remote for the files of git-lfs. */
static struct value *git_run_same_name(struct call *call)
{
    struct git git = git_in_cwd(call);

    return connect_to_remote(&git, NULL)
               ? run_with_rev(&git, with_options(&git, STRLIST(call->arena, call->function->name)), NULL)
               : NULL;
}

static struct value *git_refs(struct call *call)
{
    struct git git = git_at(call, NULL);

    if (!git_connect(&git, call_cstring(call, "url"), cp_saltenv(call)))
        return NULL;
    return git_remote_refs(&git,
                           STRLIST(call->arena, call_bool(call, "heads") ? "--heads" : NULL,
                                   call_bool(call, "tags") ? "--tags" : NULL),
                           argument_text(call, "filter"));
}

static struct value *git_rev_parse(struct call *call)
{
    struct git git = git_in_cwd(call);

    return run_with_rev(&git, with_options(&git, STRLIST(call->arena, "rev-parse")),
                        argument_text(call, "rev"));
}

static struct value *git_revision(struct call *call)
{
    struct git git = git_in_cwd(call);

    return run_with_rev(&git, STRLIST(call->arena, "rev-parse", call_bool(call, "short") ? "--short" : NULL),
                        call_cstring(call, "rev"));
}

static struct value *git_version(struct call *call)
{
    const char *line = TOOL_OUTPUT(call, "git", "--version");
    const char *version = line ? strlist_at(strlist_split(call->arena, line), 2) : NULL;

    if (!version || !call_bool(call, "versioninfo"))
        return text_or_failure(call, version);

    struct value *parts = strlist_split_at(call->arena, version, ".");

    for (size_t i = 0; i < parts->count; i++) {
        if (!strlist_at(parts, i)[strspn(strlist_at(parts, i), "0123456789")])
            parts->items[i] = value_from_digits(call->arena, parts->items[i]->text);
    }
    return parts;
}

/* Brine logs no failure of git's for `ignore_retcode` to hide. */
#define LAST OPTIONAL("ignore_retcode", PARAM_BOOL, "False"), GIT_ENCODING
/* clang-format off */
#define LAST_REMOTE                                     \
    OPTIONAL("ignore_retcode", PARAM_BOOL, "False"),    \
    OPTIONAL("saltenv", PARAM_CSTRING, "None"),         \
    GIT_ENCODING
/* clang-format on */
#define OPTS OPTIONAL("opts", PARAM_ANY, "None"), OPTIONAL("git_opts", PARAM_ANY, "None"), GIT_USER
#define IN_DIR(...) PARAMS(REQUIRED("cwd", PARAM_CSTRING), __VA_ARGS__)
#define REV(fallback) OPTIONAL("rev", PARAM_CSTRING, fallback)

static const struct function functions[] = {
    {"checkout", git_checkout, IN_DIR(REV("None"), OPTIONAL("force", PARAM_BOOL, "False"), OPTS, LAST),
     "Run git checkout."},
    {"clone", git_clone,
     IN_DIR(REQUIRED("url", PARAM_CSTRING), OPTIONAL("name", PARAM_CSTRING, "None"), OPTS, GIT_IDENTITY,
            GIT_HTTPS, LAST_REMOTE),
     "Clone a repository as cwd, or as name within it."},
    {"config_get", git_config_get,
     PARAMS(REQUIRED("key", PARAM_CSTRING), OPTIONAL("cwd", PARAM_CSTRING, "None"), GIT_USER, LAST,
            KEYWORDS_ONLY, OPTIONAL("global", PARAM_BOOL, "False"), OPTIONAL("all", PARAM_BOOL, "False")),
     "Return a setting of a repository, or of the user."},
    {"config_set", git_config_set,
     PARAMS(REQUIRED("key", PARAM_CSTRING), OPTIONAL("value", PARAM_CSTRING, "None"),
            OPTIONAL("multivar", PARAM_ANY, "None"), OPTIONAL("cwd", PARAM_CSTRING, "None"), GIT_USER, LAST,
            KEYWORDS_ONLY, OPTIONAL("global", PARAM_BOOL, "False"), OPTIONAL("add", PARAM_BOOL, "False")),
     "Change a setting of a repository, or of the user."},
    {"current_branch", git_current_branch, IN_DIR(GIT_USER, LAST), "Name the branch that is checked out."},
    {"describe", git_describe, IN_DIR(REV("'HEAD'"), GIT_USER, LAST), "Run git describe."},
    {"fetch", git_fetch,
     IN_DIR(OPTIONAL("remote", PARAM_CSTRING, "None"), OPTIONAL("force", PARAM_BOOL, "False"),
            OPTIONAL("refspecs", PARAM_ANY, "None"), OPTS, GIT_IDENTITY, LAST_REMOTE, GIT_HTTPS),
     "Run git fetch, and return the branches and tags that changed."},
    {"pull", git_run_same_name, IN_DIR(OPTS, GIT_IDENTITY, LAST_REMOTE, GIT_HTTPS), "Run git pull."},
    {"remote_refs", git_refs,
     PARAMS(REQUIRED("url", PARAM_CSTRING), OPTIONAL("heads", PARAM_BOOL, "False"),
            OPTIONAL("tags", PARAM_BOOL, "False"), GIT_USER, GIT_IDENTITY, GIT_HTTPS, LAST,
            OPTIONAL("saltenv", PARAM_CSTRING, "None"), KEYWORDS_ONLY,
            OPTIONAL("filter", PARAM_CSTRING, "None")),
     "Return a remote's refs, with their commits."},
    {"reset", git_run_same_name,
     IN_DIR(OPTS, GIT_IDENTITY, LAST, OPTIONAL("saltenv", PARAM_CSTRING, "None"), GIT_HTTPS),
     "Run git reset."},
    {"rev_parse", git_rev_parse, IN_DIR(REV("None"), OPTS, LAST), "Run git rev-parse."},
    {"revision", git_revision, IN_DIR(REV("'HEAD'"), OPTIONAL("short", PARAM_BOOL, "False"), GIT_USER, LAST),
     "Return a revision's commit."},
    {"version", git_version, PARAMS(OPTIONAL("versioninfo", PARAM_BOOL, "False")), "Return git's version."},
    {0},
};

const struct module exec_git = {"git", functions};

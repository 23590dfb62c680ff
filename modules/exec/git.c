/* Git repositories. */
#include "modules/exec/git/git.h"

#include "common/format/shell.h"

/* The row's `data` has git's words. `opts`, and then the row's other plain arguments, follow them. */
static struct value *git_command(struct call *call)
{
    static const char *const not_passed[] = {"cwd",        "opts",       "user", "identity",
                                             "https_user", "https_pass", NULL};
    struct value *words = words_split(call->arena, call->function->data);
    const struct value *options = shell_split(call->arena, call_bytes(call, "opts"), call->err);
    struct value *given = value_map(call->arena);

    if (!options)
        return NULL;
    list_extend(words, options);
    for (const struct param *param = call->function->params; param->name; param++) {
        if (param->kind == PARAM_PLAIN && call_bool(call, param->name))
            map_set(given, param->name, call_value(call, param->name));
    }
    for (const char *const *name = not_passed; *name; name++)
        map_remove(given, *name);
    for (size_t i = 0; i < given->count; i++) {
        if (!tool_check_name(call, value_str(call->arena, given->entries[i].value)))
            return NULL;
        list_append(words, given->entries[i].value);
    }
    return text_or_failure(call, git_run(call, call_cstring(call, "cwd"), words, false));
}

static struct value *git_clone(struct call *call)
{
    struct value *words = shell_split(call->arena, call_bytes(call, "opts"), call->err);
    const char *name = call_cstring(call, "name");

    if (!words)
        return NULL;
    list_insert(words, 0, value_text(call->arena, "clone"));
    return true_or_failure(git_run(
        call, name ? call_cstring(call, "cwd") : NULL,
        WORDS_ADD(words, "--", call_cstring(call, "url"), name ? name : call_cstring(call, "cwd")), false));
}

static struct value *git_config_get(struct call *call)
{
    const char *cwd = call_cstring(call, "cwd");
    const char *found =
        GIT(call, cwd, "config", cwd ? "--local" : "--global", "--get", "--", call_cstring(call, "key"));

    return found ? value_text(call->arena, found) : value_null();
}

static struct value *git_config_set(struct call *call)
{
    const char *cwd = call_cstring(call, "cwd");

    return GIT(call, cwd, "config", cwd ? "--local" : "--global", "--", call_cstring(call, "key"),
               call_cstring(call, "value"))
               ? WORDS(call->arena, call_cstring(call, "value"))
               : NULL;
}

static struct value *git_refs(struct call *call)
{
    return git_remote_refs(call, call_cstring(call, "url"));
}

static struct value *git_version(struct call *call)
{
    const char *line = TOOL_OUTPUT(call, "git", "--version");

    return line ? value_text(call->arena, word_at(words_split(call->arena, line), 2)) : NULL;
}

#define COMMON MAYBE_TEXT("opts"), GIT_USER, GIT_REMOTE_PARAMS
#define IN_FOLDER(...) PARAMS(NEEDS_TEXT("cwd"), __VA_ARGS__)
#define REV(fallback) OPTIONAL("rev", PARAM_CSTRING, fallback)

static const struct function functions[] = {
    {"checkout", git_command, IN_FOLDER(REV("None"), KEYWORDS_ONLY, COMMON), "Run git checkout.",
     .data = "checkout"},
    {"clone", git_clone, IN_FOLDER(NEEDS_TEXT("url"), MAYBE_TEXT("name"), COMMON),
     "Clone a repository as cwd, or as name within it."},
    {"config_get", git_config_get, PARAMS(NEEDS_TEXT("key"), MAYBE_TEXT("cwd"), GIT_USER),
     "Return a setting of a repository, or of the user."},
    {"config_set", git_config_set,
     PARAMS(NEEDS_TEXT("key"), NEEDS_TEXT("value"), KEYWORDS_ONLY, MAYBE_TEXT("cwd"), GIT_USER),
     "Change a setting of a repository, or of the user."},
    {"current_branch", git_command, IN_FOLDER(KEYWORDS_ONLY, COMMON), "Name the branch that is checked out.",
     .data = "rev-parse --abbrev-ref HEAD"},
    {"describe", git_command, IN_FOLDER(REV("'HEAD'"), KEYWORDS_ONLY, COMMON), "Run git describe.",
     .data = "describe --always"},
    {"fetch", git_command, IN_FOLDER(MAYBE_TEXT("remote"), KEYWORDS_ONLY, COMMON),
     "Run git fetch, and return what it prints.", .data = "fetch"},
    {"pull", git_command, IN_FOLDER(COMMON), "Run git pull.", .data = "pull"},
    {"remote_refs", git_refs, PARAMS(NEEDS_TEXT("url"), KEYWORDS_ONLY, GIT_USER, GIT_REMOTE_PARAMS),
     "Return a remote's refs, with their commits."},
    {"reset", git_command, IN_FOLDER(COMMON), "Run git reset.", .data = "reset"},
    {"rev_parse", git_command, IN_FOLDER(REV("None"), COMMON), "Run git rev-parse.", .data = "rev-parse"},
    {"revision", git_command, IN_FOLDER(REV("'HEAD'"), LACKING("short", "False"), KEYWORDS_ONLY, COMMON),
     "Return a revision's commit.", .data = "rev-parse"},
    {"version", git_version, NO_PARAMS, "Return git's version."},
    {0},
};

const struct module exec_git = {"git", functions};

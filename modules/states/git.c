/* Git repositories and their settings. */
#include "modules/exec/git/git.h"

#include "modules/exec/file/path.h"
#include "modules/states/admin/report.h"
#include "modules/states/git/checkout.h"

static struct value *git_present(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");
    bool is_bare = call_bool(call, "bare");
    const char *sharing = str_of(call->arena, call_given(call, "shared"));

    if (!path)
        return NULL;
    if (file_exists(path_join(call->arena, path, is_bare ? "HEAD" : ".git")))
        return state_good(call, "%s is a repository already", path);
    if (!call_is_dry(call) &&
        !GIT(call, NULL, "init", is_bare ? "--bare" : NULL,
             sharing ? arena_printf(call->arena, "--shared=%s", sharing) : NULL, "--", path))
        return NULL;
    return state_change_text(state_changed(call, "%s %srepository in %s",
                                           state_tense(call, "Would initialize", "Initialized"),
                                           is_bare ? "bare " : "", path),
                             "new", path);
}

static const char *configure(struct call *call, const char *action, const char *value)
{
    const char *repo = call_cstring(call, "repo");

    return GIT(call, repo, "config", repo ? "--local" : "--global", action, "--", call_cstring(call, "name"),
               value);
}

/* `wanted` lists the values that the setting is to have. */
static struct value *settle_setting(struct call *call, const struct value *wanted)
{
    const char *name = call_cstring(call, "name");
    const char *found = configure(call, "--get-all", NULL);
    const struct value *now = words_split_at(call->arena, found ? found : "", "\n");
    bool ok = true;

    if (!call_given(call, "repo") == !call_bool(call, "global"))
        return call_fail(call, "It needs either repo or global: True");
    if (value_equal(now, wanted))
        return state_good(call, "%s is already as it should be", name);
    if (!call_is_dry(call) && found)
        ok = configure(call, "--unset-all", NULL);
    for (size_t i = 0; ok && !call_is_dry(call) && i < wanted->count; i++)
        ok = configure(call, "--add", word_at(wanted, i));
    return ok ? state_change(state_changed(call, "%s %s changed", name, state_tense(call, "would be", "was")),
                             name,
                             old_and_new(call->arena, found ? now : NULL, wanted->count ? wanted : NULL))
              : NULL;
}

static struct value *git_config_set(struct call *call)
{
    if (!call_given(call, "value") == !call_given(call, "multivar"))
        return call_fail(call, "It needs either value or multivar");
    return settle_setting(call,
                          words_from(call->arena, call_given(call, "value") ? call_value(call, "value")
                                                                            : call_names(call, "multivar")));
}

static struct value *git_config_unset(struct call *call)
{
    return settle_setting(call, value_list(call->arena));
}

#define SETTING STATE_NAME, MAYBE_TEXT("repo"), SWITCH_OFF("global"), GIT_USER

static const struct param checkout_params[] = {STATE_NAME,
                                               NEEDS_TEXT("target"),
                                               OPTIONAL("rev", PARAM_CSTRING, "'HEAD'"),
                                               MAYBE_TEXT("branch"),
                                               GIT_USER,
                                               GIT_REMOTE_PARAMS,
                                               OPTIONAL("remote", PARAM_CSTRING, "'origin'"),
                                               SWITCH_ON("update_head"),
                                               SWITCH_OFF("force_checkout"),
                                               SWITCH_OFF("force_clone"),
                                               SWITCH_OFF("force_fetch"),
                                               OPTIONAL("force_reset", PARAM_ANY, "False"),
                                               SWITCH_OFF("hard_reset"),
                                               SWITCH_OFF("submodules"),
                                               SWITCH_OFF("bare"),
                                               SWITCH_OFF("mirror"),
                                               SWITCH_ON("fetch_tags"),
                                               MAYBE_TEXT("depth"),
                                               SWITCH_ON("sync_tags"),
                                               LACKING("fetch_remote", "True"),
                                               LACKING("refspec_branch", "'*'"),
                                               LACKING("refspec_tag", "'*'"),
                                               {0}};

static const struct function functions[] = {
    {"latest", checkout_latest, checkout_params,
     "Clone a repository, and keep it at a branch, tag or commit."},
    {"detached", checkout_latest, checkout_params, "As latest, but on no branch."},
    {"cloned", checkout_cloned, checkout_params, "Clone a repository once, and have a branch checked out."},
    {"present", git_present,
     PARAMS(STATE_NAME, SWITCH_ON("bare"), MAYBE_ANY("shared"), GIT_USER, LACKING("force", "False"),
            LACKING("template", "None"), LACKING("separate_git_dir", "None")),
     "Have a repository."},
    {"config_set", git_config_set, PARAMS(SETTING, MAYBE_TEXT("value"), MAYBE_ANY("multivar")),
     "Give a setting a value, or several."},
    {"config_unset", git_config_unset, PARAMS(SETTING, SWITCH_OFF("all"), LACKING("value_regex", "None")),
     "Remove a setting."},
    {0},
};

const struct module state_git = {"git", functions};

/* The state module pkgrepo: the repositories that packages come from. */
#include "modules/states/common/report.h"
#include "system/pkg/repo.h"

static const char *repo_named(const struct call *call, const struct repo_backend *backend)
{
    const char *hosted = argument_text(call, backend->hosted);
    const char *prefix = arena_printf(call->arena, "%s:", backend->hosted);

    if (!hosted)
        return call_cstring(call, "name");
    return str_starts(hosted, prefix) ? hosted : arena_printf(call->arena, "%s%s", prefix, hosted);
}

static struct value *pkgrepo_managed(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct repo_backend *backend = repo_backend_find(call);
    struct repo_options options = repo_options_read(call);

    if (!backend)
        return NULL;
    if (call_given(call, "enabled") && call_was_passed(call, "disabled") && call_given(call, "disabled"))
        return state_failed(call, "enabled and disabled exclude each other");

    const struct value *changes =
        backend->ensure(call, &options, repo_named(call, backend), !call_is_test(call));

    if (changes && !changes->count)
        return state_good(call, "Package repo '%s' already configured", name);
    if (changes && call_is_test(call))
        return state_changes(state_pending(call, "Package repo '%s' would be configured.", name), changes);
    if (changes && repo_refresh(call, &options, backend))
        return state_changes(state_good(call, "Configured package repo '%s'", name), changes);
    return state_changes(state_failed(call, "Failed to configure repo '%s': %s", name, call->err->text),
                         changes ? changes : value_map(call->arena));
}

static struct value *pkgrepo_absent(struct call *call)
{
    const struct repo_backend *backend = repo_backend_find(call);
    struct repo_options options = repo_options_read(call);
    const char *repo = backend ? repo_named(call, backend) : NULL;
    const struct value *files = backend ? backend->remove(call, &options, repo, !call_is_test(call)) : NULL;
    const char *key = backend && backend->remove_key ? argument_text(call, "keyid") : NULL;

    if (!files)
        return NULL;
    if (!files->count)
        return state_good(call, "Package repo %s is absent", repo);

    struct value *result;

    pkg_db_make_refresh_due(call);
    if (call_is_test(call))
        result = state_pending(call, "Package repo '%s' will be removed.", repo);
    else if (!key)
        result = state_good(call, "Removed repo %s", repo);
    else if (backend->remove_key(call, key))
        result = state_good(call, "Removed repo %s, and keyid %s", repo, key);
    else
        result = state_failed(call, "Removed repo %s, but failed to remove key: %s", repo, call->err->text);
    if (key && result_kind(result) != RESULT_FAILED)
        state_change_text(result, "keyid", key);
    return state_change_text(result, "repo", repo);
}

#define REPO STATE_NAME, OPTIONAL("ppa", PARAM_CSTRING, "None"), OPTIONAL("copr", PARAM_CSTRING, "None")

static const struct function functions[] = {
    {"managed", pkgrepo_managed, PARAMS(REPO, REPO_OPTIONS("False")),
     "Configure a repository: for apt by its line in sources.list, for dnf by its id and settings."},
    {"absent", pkgrepo_absent,
     PARAMS(REPO, OPTIONAL("keyid", PARAM_CSTRING, "None"), OPTIONAL("basedir", PARAM_ANY, "None"),
            LACKING("keyid_ppa", "False"), LACKING("ppa_auth", "None"), STRAY_KEYWORDS),
     "Remove a repository.",
     DELETES("file refresh refresh_db humanname baseurl mirrorlist enabled gpgcheck repo_gpgcheck gpgkey "
             "sslverify sslcacert keyserver key_url key_text aptkey clean_file autorefresh gpgautoimport "
             "metalink priority failovermethod comments signedby")},
    {0},
};

const struct module state_pkgrepo = {"pkgrepo", functions};

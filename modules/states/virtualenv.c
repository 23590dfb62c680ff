/* The state module virtualenv: Python's virtual environments, with their packages. */
#include "common/base/file.h"
#include "common/registry/registry.h"
#include "common/value/change.h"
#include "modules/modules.h"
#include "modules/states/common/report.h"

/* pip.installed's result. Its arguments are this state's, some of them with pip_ before them. */
static struct value *ensure_packages(struct call *call)
{
    static const char *const prefixed[] = {"pkgs",         "upgrade",  "exists_action", "ignore_installed",
                                           "no_cache_dir", "cache_dir"};
    struct value *keywords =
        CALL_PICK(call, "name", "requirements", "user", "cwd", "index_url", "extra_index_url", "pre_releases",
                  "no_deps", "proxy", "env_vars", "no_binary");

    for (size_t i = 0; i < COUNT_OF(prefixed); i++)
        map_set(keywords, prefixed[i], call_value(call, arena_printf(call->arena, "pip_%s", prefixed[i])));
    map_set(keywords, "bin_env", call_value(call, "name"));
    return registry_call(&state_registry, call->host, call->arena, "pip.installed", NULL, keywords,
                         call->err);
}

static struct value *virtualenv_managed(struct call *call)
{
    const char *path = call_cstring(call, "name");
    bool creates = !file_exists(path_join(call->arena, path, "bin/python")) || call_bool(call, "clear");
    struct value *result =
        creates ? state_changed(call, "%s",
                                state_tense(call, "Would create the virtualenv", "Created new virtualenv"))
                : state_good(call, "virtualenv exists");

    if (creates)
        state_change_text(result, "new", path);
    if (creates && call_is_test(call))
        return result;
    if (creates && !call_other(call, "virtualenv.create", STRLIST(call->arena, path),
                               CALL_PICK(call, "venv_bin", "system_site_packages", "clear", "python",
                                         "prompt", "user", "extra_search_dir", "never_download")))
        return NULL;
    if (!call_bool(call, "requirements") && !call_bool(call, "pip_pkgs"))
        return result;

    const struct value *packages = ensure_packages(call);

    if (!packages)
        return state_changes(state_failed(call, "%s", call->err->text), result_changes(result));
    result_set_kind(result, result_kind(packages));
    if (result_kind(packages) != RESULT_GOOD)
        map_set(result, "comment", map_get(packages, "comment"));
    return result_has_changes(packages)
               ? state_change(
                     result, "packages",
                     change_old_new(call->arena, NULL, map_keys(call->arena, result_changes(packages))))
               : result;
}

static const struct param params[] = {STATE_NAME,
                                      OPTIONAL("venv_bin", PARAM_CSTRING, "None"),
                                      OPTIONAL("system_site_packages", PARAM_BOOL, "False"),
                                      OPTIONAL("clear", PARAM_BOOL, "False"),
                                      OPTIONAL("python", PARAM_CSTRING, "None"),
                                      OPTIONAL("prompt", PARAM_CSTRING, "None"),
                                      OPTIONAL("user", PARAM_CSTRING, "None"),
                                      OPTIONAL("cwd", PARAM_CSTRING, "None"),
                                      OPTIONAL("requirements", PARAM_ANY, "None"),
                                      OPTIONAL("index_url", PARAM_ANY, "None"),
                                      OPTIONAL("extra_index_url", PARAM_ANY, "None"),
                                      OPTIONAL("pre_releases", PARAM_BOOL, "False"),
                                      OPTIONAL("no_deps", PARAM_BOOL, "False"),
                                      OPTIONAL("proxy", PARAM_ANY, "None"),
                                      SECRET("env_vars", PARAM_MAP, "None"),
                                      OPTIONAL("no_binary", PARAM_ANY, "None"),
                                      OPTIONAL("pip_pkgs", PARAM_ANY, "None"),
                                      OPTIONAL("pip_upgrade", PARAM_BOOL, "False"),
                                      OPTIONAL("pip_exists_action", PARAM_ANY, "None"),
                                      OPTIONAL("pip_ignore_installed", PARAM_BOOL, "False"),
                                      OPTIONAL("pip_no_cache_dir", PARAM_BOOL, "False"),
                                      OPTIONAL("pip_cache_dir", PARAM_ANY, "None"),
                                      LACKING("pip_download", "None"),
                                      OPTIONAL("extra_search_dir", PARAM_ANY, "None"),
                                      OPTIONAL("never_download", PARAM_ANY, "None"),
                                      OPTIONAL("use_wheel", PARAM_ANY, "None"),
                                      STRAY_KEYWORDS,
                                      {0}};

static const struct function functions[] = {
    {"managed", virtualenv_managed, params, "Have a virtual environment, with these packages.",
     DELETES_WITH("clear", "")},
    ALIAS("manage", "managed"),
    {0},
};

const struct module state_virtualenv = {"virtualenv", functions};

/* Python's packages, through pip. */
#pragma once

#include "system/tool.h"

/* clang-format off */
/* Which pip runs, and how. */
#define PIP_ENV_PARAMS                              \
    OPTIONAL("bin_env", PARAM_CSTRING, "None"),     \
    OPTIONAL("pip_bin", PARAM_CSTRING, "None"),     \
    OPTIONAL("user", PARAM_CSTRING, "None"),        \
    OPTIONAL("cwd", PARAM_CSTRING, "None"),         \
    SECRET("env_vars", PARAM_MAP, "None")

/* A parameter of pip.install, and the flag that it stands for. */
#define PIP_SWITCHES(EACH)                          \
    EACH(upgrade, "--upgrade")                      \
    EACH(force_reinstall, "--force-reinstall")      \
    EACH(ignore_installed, "--ignore-installed")    \
    EACH(no_index, "--no-index")                    \
    EACH(no_deps, "--no-deps")                      \
    EACH(pre_releases, "--pre")                     \
    EACH(no_cache_dir, "--no-cache-dir")
#define PIP_SETTINGS(EACH)                          \
    EACH(index_url, "--index-url")                  \
    EACH(extra_index_url, "--extra-index-url")      \
    EACH(find_links, "--find-links")                \
    EACH(trusted_host, "--trusted-host")            \
    EACH(proxy, "--proxy")                          \
    EACH(cert, "--cert")                            \
    EACH(timeout, "--timeout")                      \
    EACH(log, "--log")                              \
    EACH(target, "--target")                        \
    EACH(source, "--src")                           \
    EACH(cache_dir, "--cache-dir")                  \
    EACH(exists_action, "--exists-action")          \
    EACH(no_binary, "--no-binary")                  \
    EACH(global_options, "--global-option")         \
    EACH(install_options, "--install-option")       \
    EACH(editable, "--editable")

#define PIP_AS_SWITCH(name, flag) OPTIONAL(#name, PARAM_BOOL, "False"),
#define PIP_AS_SETTING(name, flag) OPTIONAL(#name, PARAM_ANY, "None"),

/* Salt ignores use_wheel and no_use_wheel with any pip since 10, which has none of the last three. */
#define PIP_INSTALL_PARAMS                          \
    OPTIONAL("pkgs", PARAM_ANY, "None"),            \
    OPTIONAL("requirements", PARAM_ANY, "None"),    \
    PIP_ENV_PARAMS,                                 \
    PIP_SWITCHES(PIP_AS_SWITCH)                     \
    PIP_SETTINGS(PIP_AS_SETTING)                    \
    OPTIONAL("extra_args", PARAM_LIST, "[]"),       \
    OPTIONAL("use_wheel", PARAM_ANY, "None"),       \
    OPTIONAL("no_use_wheel", PARAM_ANY, "None"),    \
    LACKING("download", "None"),                    \
    LACKING("no_install", "False"),                 \
    LACKING("no_download", "False")

#define PIP_REMOVAL_PARAMS                          \
    OPTIONAL("log", PARAM_ANY, "None"),             \
    OPTIONAL("proxy", PARAM_ANY, "None"),           \
    OPTIONAL("timeout", PARAM_ANY, "None"),         \
    OPTIONAL("extra_args", PARAM_LIST, "[]")
/* clang-format on */

/* What pip --dry-run prints before the packages, if there are any. */
#define PIP_PLAN "Would install "

/* Runs the pip that PIP_ENV_PARAMS names, and returns what it printed. */
const char *pip_run(struct call *call, const struct value *words);
/* {name: version}, with the names as pip prints them. */
struct value *pip_list_versions(struct call *call);
/* {name: version}, by the names that pip_canonical gives. A state run asks once. */
struct value *pip_installed(struct call *call);
/* The package that a requirement names, in lower case and with dashes. */
NEVER_NULL const char *pip_canonical(struct arena *arena, const char *requirement);
/* The paths of the argument `requirements`. */
struct value *pip_requirement_files(struct call *call);
/*
 * Each returns what pip printed, and reads the argument `requirements` too. Even with `test`, pip runs
 * the code of a package that is given by its path or URL.
 */
const char *pip_install(struct call *call, const struct value *packages, bool test);
const char *pip_uninstall(struct call *call, const struct value *packages);

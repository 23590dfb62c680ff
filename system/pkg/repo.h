/* The repositories that packages come from. */
#pragma once

#include "system/pkg/pkg_db.h"

/* clang-format off */
/* What `ensure` reads. For dnf, each further keyword is a setting of the repository. */
#define REPO_OPTIONS(disabled)                                                              \
    KEYWORDS_ONLY, OPTIONAL("enabled", PARAM_ANY, "None"), OPTIONAL("disabled", PARAM_ANY, disabled),         \
    OPTIONAL("comments", PARAM_ANY, "None"), OPTIONAL("uri", PARAM_CSTRING, "None"), OPTIONAL("uris", PARAM_ANY, "None"), OPTIONAL("types", PARAM_ANY, "None"),        \
    OPTIONAL("suites", PARAM_ANY, "None"),                                                                    \
    OPTIONAL("humanname", PARAM_CSTRING, "None"), OPTIONAL("file", PARAM_CSTRING, "None"), OPTIONAL("clean_file", PARAM_BOOL, "False"),                  \
    OPTIONAL("dist", PARAM_CSTRING, "None"), OPTIONAL("comps", PARAM_ANY, "None"), OPTIONAL("architectures", PARAM_ANY, "None"),                     \
    OPTIONAL("signedby", PARAM_CSTRING, "None"), OPTIONAL("trusted", PARAM_ANY, "None"), OPTIONAL("key_url", PARAM_CSTRING, "None"),                    \
    OPTIONAL("key_text", PARAM_CSTRING, "None"), OPTIONAL("keyid", PARAM_ANY, "None"), OPTIONAL("keyserver", PARAM_CSTRING, "None"),                    \
    OPTIONAL("aptkey", PARAM_BOOL, "True"), OPTIONAL("allow_insecure_key", PARAM_BOOL, "True"), OPTIONAL("refresh", PARAM_BOOL, "True"),             \
    OPTIONAL("refresh_db", PARAM_BOOL, "True"), LACKING("ppa_auth", "None"), OPTIONAL("consolidate", PARAM_BOOL, "False"),        \
    OPTIONAL("basedir", PARAM_ANY, "None"), OPTIONAL("strict_config", PARAM_ANY, "None"), KWARGS("kwargs")
/* clang-format on */

struct repo_kind {
    const char
        *hosted; /* "ppa" or "copr": a name such as ppa:OWNER/PROJECT means a repository hosted there */
    bool refreshes_at_once;

    struct value *(*list)(struct call *call);
    /* Empty if there is none. */
    struct value *(*get)(struct call *call, const char *repo);
    /* What differs from the call's arguments, as a state's changes. Only with `apply` is it put right. */
    struct value *(*ensure)(struct call *call, const char *repo, bool apply);
    /* The files that have it. */
    struct value *(*remove)(struct call *call, const char *repo, bool apply);
};

extern const struct repo_kind apt_repos;
extern const struct repo_kind dnf_repos;

const struct repo_kind *repo_kind_find(struct call *call);
/* By the arguments `enabled` and `disabled`; without either, as it is `now`. */
bool repo_is_to_be_enabled(const struct call *call, bool now);
/* {key: {old, new}}, or {repo: its name} if `old` is empty. */
NEVER_NULL struct value *repo_changes(const char *repo, const struct value *old, const struct value *new);
/* After a change: now, or else before the next package is installed. */
bool repo_refresh(struct call *call, const struct repo_kind *kind);

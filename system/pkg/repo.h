/* The repositories that packages come from. */
#pragma once

#include "system/pkg/stock.h"

/* clang-format off */
/* What `settle` reads. For dnf, each further keyword is a setting of the repository. */
#define REPO_OPTIONS(disabled)                                                              \
    KEYWORDS_ONLY, MAYBE_ANY("enabled"), OPTIONAL("disabled", PARAM_ANY, disabled),         \
    MAYBE_ANY("comments"), MAYBE_TEXT("uri"), MAYBE_ANY("uris"), MAYBE_ANY("types"),        \
    MAYBE_ANY("suites"),                                                                    \
    MAYBE_TEXT("humanname"), MAYBE_TEXT("file"), SWITCH_OFF("clean_file"),                  \
    MAYBE_TEXT("dist"), MAYBE_ANY("comps"), MAYBE_ANY("architectures"),                     \
    MAYBE_TEXT("signedby"), MAYBE_ANY("trusted"), MAYBE_TEXT("key_url"),                    \
    MAYBE_TEXT("key_text"), MAYBE_ANY("keyid"), MAYBE_TEXT("keyserver"),                    \
    SWITCH_ON("aptkey"), SWITCH_ON("allow_insecure_key"), SWITCH_ON("refresh"),             \
    SWITCH_ON("refresh_db"), LACKING("ppa_auth", "None"), SWITCH_OFF("consolidate"),        \
    MAYBE_ANY("basedir"), MAYBE_ANY("strict_config"), KWARGS("kwargs")
/* clang-format on */

struct repo_kind {
    const char
        *hosted; /* "ppa" or "copr": a name such as ppa:OWNER/PROJECT means a repository hosted there */
    bool refreshes_at_once;

    struct value *(*list)(struct call *call);
    /* Empty if there is none. */
    struct value *(*get)(struct call *call, const char *repo);
    /* What differs from the call's arguments, as a state's changes. Only with `apply` is it put right. */
    struct value *(*settle)(struct call *call, const char *repo, bool apply);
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

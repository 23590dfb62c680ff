/* Package repositories, for pkgrepo.* and pkg.mod_repo. */
#pragma once

#include "system/pkg/pkg_db.h"

/* clang-format off */
/* The parameters of a function that adds or changes a repository. */
#define REPO_OPTIONS(disabled)                          \
    KEYWORDS_ONLY,                                      \
    OPTIONAL("enabled", PARAM_ANY, "None"),             \
    OPTIONAL("disabled", PARAM_ANY, disabled),          \
    OPTIONAL("comments", PARAM_ANY, "None"),            \
    OPTIONAL("uri", PARAM_CSTRING, "None"),             \
    OPTIONAL("uris", PARAM_ANY, "None"),                \
    OPTIONAL("types", PARAM_ANY, "None"),               \
    OPTIONAL("suites", PARAM_ANY, "None"),              \
    OPTIONAL("humanname", PARAM_CSTRING, "None"),       \
    OPTIONAL("file", PARAM_CSTRING, "None"),            \
    OPTIONAL("clean_file", PARAM_BOOL, "False"),        \
    OPTIONAL("dist", PARAM_CSTRING, "None"),            \
    OPTIONAL("comps", PARAM_ANY, "None"),               \
    OPTIONAL("architectures", PARAM_ANY, "None"),       \
    OPTIONAL("signedby", PARAM_CSTRING, "None"),        \
    OPTIONAL("trusted", PARAM_ANY, "None"),             \
    OPTIONAL("key_url", PARAM_CSTRING, "None"),         \
    OPTIONAL("key_text", PARAM_CSTRING, "None"),        \
    OPTIONAL("keyid", PARAM_ANY, "None"),               \
    OPTIONAL("keyserver", PARAM_CSTRING, "None"),       \
    OPTIONAL("aptkey", PARAM_BOOL, "True"),             \
    OPTIONAL("allow_insecure_key", PARAM_BOOL, "True"), \
    OPTIONAL("refresh", PARAM_BOOL, "True"),            \
    OPTIONAL("refresh_db", PARAM_BOOL, "True"),         \
    LACKING("ppa_auth", "None"),                        \
    OPTIONAL("consolidate", PARAM_BOOL, "False"),       \
    OPTIONAL("basedir", PARAM_ANY, "None"),             \
    OPTIONAL("strict_config", PARAM_ANY, "None"),       \
    KWARGS("kwargs")
/* clang-format on */

/* The arguments of REPO_OPTIONS. A pointer is NULL where its argument is None. */
struct repo_options {
    const struct value *enabled; /* a boolean, from `enabled` or `disabled` */
    const struct value *comments;
    bool refresh;

    /* For apt. Each value is a word, text with several, or a list. */
    const struct value *uri;
    const struct value *dist;
    const struct value *comps;
    const struct value *architectures;
    const struct value *types; /* these three are of a whole stanza */
    const struct value *uris;
    const struct value *suites;
    const struct value *trusted;
    const char *file;
    const char *signedby;
    bool clean_file;
    bool consolidate;
    /* The key that apt checks it with. */
    const char *key_url;
    const char *key_text;
    const struct value *keyid; /* a list */
    const char *keyserver;
    bool aptkey;
    bool allow_insecure_key;

    /* For dnf. */
    const struct value *basedir; /* a list */
    const char *humanname;
    const struct value *settings; /* a map of the further keywords */
};

/* From whichever of those parameters the function has. */
struct repo_options repo_options_read(const struct call *call);

/* A package manager's repositories. */
struct repo_backend {
    const char *hosted;     /* "ppa" or "copr": the prefix of a name such as ppa:OWNER/PROJECT */
    bool refreshes_at_once; /* after a change, rather than before the next installation */

    struct value *(*list)(struct call *call, const struct repo_options *given);
    /* Empty if there is none. */
    struct value *(*get)(struct call *call, const struct repo_options *given, const char *repo);
    /* What differs from the options, as a state's changes. Only with `apply` is it changed. */
    struct value *(*ensure)(struct call *call, const struct repo_options *given, const char *repo,
                            bool apply);
    /* Returns the files that have the repository. */
    struct value *(*remove)(struct call *call, const struct repo_options *given, const char *repo,
                            bool apply);
    bool (*remove_key)(struct call *call, const char *id); /* or NULL */
};

/* The `repos` of pkg_manager_find's manager. */
const struct repo_backend *repo_backend_find(struct call *call);
/* As the options say, or else as it is `now`. */
bool repo_is_to_be_enabled(const struct repo_options *given, bool now);
/* {key: {old, new}}, or {repo: its name} if `old` is empty. */
NEVER_NULL struct value *repo_changes(const char *repo, const struct value *old, const struct value *new);
/* After a change: now, or else before the next package is installed. */
bool repo_refresh(struct call *call, const struct repo_options *given, const struct repo_backend *backend);

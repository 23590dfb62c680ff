/* Running git. */
#pragma once

#include "system/tool.h"

/* What git_at reads. `password` is that of `user` on Windows, and means nothing here, as in Salt. */
#define GIT_USER OPTIONAL("user", PARAM_CSTRING, "None"), SECRET("password", PARAM_CSTRING, "None")
#define GIT_ENCODING OPTIONAL("output_encoding", PARAM_CSTRING, "None")
/* What git_connect reads. */
#define GIT_IDENTITY OPTIONAL("identity", PARAM_ANY, "None")
#define GIT_HTTPS OPTIONAL("https_user", PARAM_CSTRING, "None"), SECRET("https_pass", PARAM_CSTRING, "None")

struct git {
    struct call *call;
    const char *dir;       /* or NULL */
    const char *url;       /* after git_connect: the remote, without its name and password */
    const char *url_user;  /* "NAME@", if the URL had a name alone */
    struct value *command; /* "git" and its own options */
    struct value *env;
    const struct value *identities; /* the paths of ssh keys, or as bytes the keys themselves; or NULL */
};

struct git git_at(struct call *call, const char *dir);
/* From now on git has the call's keys, and its password for the host of `url` alone. */
bool git_connect(struct git *git, const char *url, const char *saltenv);

/* It fails only if git could not run. */
bool git_try(const struct git *git, const struct value *words, struct process_result *result);
/* Its output, without white space at the end; or NULL, with its error output in call->err. */
const char *git_run(const struct git *git, const struct value *words);
#define GIT(git, ...) git_run(git, STRLIST((git)->call->arena, __VA_ARGS__))

/*
 * {ref: commit}, from ls-remote with `flags`. `filter` may be NULL. Under --symref, "ref:" gives HEAD's
 * branch.
 */
struct value *git_remote_refs(const struct git *git, const struct value *flags, const char *filter);

/* Runs git config on the repository, or without one on the user's own file. */
const char *git_config(const struct git *git, const struct value *words);
/* {key: [values]} of the settings that `action`, such as --get-all, finds. `value_regex` may be NULL. */
struct value *git_config_find(const struct git *git, const char *action, const char *key,
                              const char *value_regex);
/* Gives the setting those values, and no other. */
bool git_config_replace(const struct git *git, const char *key, const struct value *values);
/* The arguments `value` and `multivar`, of which one must be given, as a list. */
struct value *git_config_values(struct call *call);

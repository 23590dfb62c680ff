/* Running git, for the functions and the states. */
#pragma once

#include "modules/exec/admin/tool.h"

/* What git_run reads. A function without GIT_REMOTE_PARAMS passes `is_local`. */
#define GIT_USER MAYBE_TEXT("user")
#define GIT_REMOTE_PARAMS                                                                                    \
    MAYBE_ANY("identity"), MAYBE_TEXT("https_user"), SECRET("https_pass", PARAM_CSTRING, "None")

/* Its output, trimmed; or NULL, with its complaint. `folder` may be NULL. `words` follow "git". */
const char *git_run(struct call *call, const char *folder, const struct value *words, bool is_local);

#define GIT(call, folder, ...) git_run(call, folder, WORDS((call)->arena, __VA_ARGS__), true)
#define GIT_REMOTE(call, folder, ...) git_run(call, folder, WORDS((call)->arena, __VA_ARGS__), false)

/* {ref: commit}. */
struct value *git_remote_refs(struct call *call, const char *url);

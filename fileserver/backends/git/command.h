/* Running the `git` program on a remote's local repository. */
#pragma once

#include "fileserver/backends/git/remote.h"

enum {
    GIT_TIMEOUT_SECONDS = 600,
};

/* Within the remote's directory. */
#define GIT_REPOSITORY "repository"

#define GIT(...) ((const char *const[]){"git", __VA_ARGS__, NULL})

/*
 * `arguments` start with "git" and end with NULL. The remote is known to git as `origin`. `index` is the path
 * of an index file, or NULL. `output` may be NULL.
 */
bool git_command(const struct git_remote *remote, struct arena *arena, const char *const *arguments,
                 const char *index, struct bytes *output, struct error *err);
/* `id` is a commit's, whole or in part. That git could not look is a failure, not a "no". */
bool git_has_commit(const struct git_remote *remote, struct arena *arena, const char *id, bool *has,
                    struct error *err);

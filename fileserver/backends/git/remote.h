/* An entry of gitfs_remotes, or of the external pillar `git`. */
#pragma once

#include <sys/stat.h>

#include "common/config/config.h"
#include "fileserver/backends/git/credentials.h"

enum git_purpose {
    GIT_FILES = 1 << 0,
    GIT_PILLAR = 1 << 1,
};

/* The last fetch's branches and tags, read again only when the file that lists them changes. */
struct git_refs {
    struct arena *arena;
    struct stat status;
    struct value *commits;      /* by the full name of a ref */
    struct value *environments; /* gitfs keeps here what it derives from them, or NULL */
};

struct git_remote {
    const struct config *config;
    const char *url;
    const char *shown; /* the URL without its credentials */
    struct git_credentials credentials;
    const char *branch; /* of a pillar remote */
    const char *dir;    /* under cachedir; remotes that fetch the same share it */
    /* Every parameter that its purpose has: the remote's own, or else the option's. */
    const struct value *settings;
    /* Of gitfs: for an environment, a map with any of ref, root and mountpoint. */
    const struct value *by_saltenv;
    /* As a map's keys, the commits that its settings name by id, and that `depth` might leave out. */
    const struct value *pins;
    struct git_refs refs;
    struct git_remote *next;
};

/* `entries` is a list of URLs, or of maps from a URL to a list of parameters. `remotes` becomes a chain. */
bool git_remotes_parse(struct arena *arena, const struct config *config, enum git_purpose purpose,
                       const struct value *entries, struct git_remote **remotes, struct error *err);

/* A parameter that is text; "" if it is not set. */
const char *git_remote_text(const struct git_remote *remote, const char *name);
bool git_remote_flag(const struct git_remote *remote, const char *name);
/* By its `name` parameter or its URL. */
bool git_remote_is_called(const struct git_remote *remote, const char *name);
/* Of something within its directory. */
NEVER_NULL const char *git_remote_path(const struct git_remote *remote, struct arena *arena,
                                       const char *name);

/* Whether `type` is among its ref_types. */
bool git_remote_allows(const struct git_remote *remote, const char *type);
/* Whether `name` looks like a commit's id, and the remote's ref_types allow those. */
bool git_may_be_commit(const struct git_remote *remote, const char *name);
/* Of such a name: whether it is long enough for a server to be asked for it. */
bool git_is_full_id(const char *name);

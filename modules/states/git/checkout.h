/* A working copy and its remote, for git.latest, git.detached and git.cloned. */
#pragma once

#include "system/git.h"

struct checkout {
    struct call *call;
    struct git git; /* in the target */
    const char *target;
    const char *shown;        /* the URL, for messages */
    const char *remote;       /* its name */
    const struct value *refs; /* the remote's, after checkout_resolve */
    const char *commit;       /* that `rev` stands for, perhaps cut short; NULL if the remote is empty */
    const char *ref;          /* the remote's branch or tag for it, in full; or NULL */
    struct value *changes;
    struct value *comments;
};

bool checkout_start(struct call *call, const char *remote, struct checkout *job);
bool checkout_exists(const struct checkout *job, bool is_bare);
bool checkout_resolve(struct checkout *job, const char *rev);
/* The full id, or NULL if the repository lacks it. */
const char *checkout_find_commit(const struct checkout *job, const char *rev);
bool checkout_is_dirty(const struct checkout *job, bool *is_dirty);
/* Under backup_mode, keeps the files with uncommitted changes. */
bool checkout_back_up_edits(const struct checkout *job);

/* `flags` are git clone's. With `forces`, what the target holds is removed first. */
bool checkout_clone(const struct checkout *job, const struct value *flags, bool forces);
bool checkout_set_url(const struct checkout *job);
/* After a fetch: gets the commit by itself if no branch had it, and makes `commit` its full id. */
bool checkout_fetch_commit(struct checkout *job);
bool checkout_update_submodules(const struct checkout *job);

/* The state's result. Unless it is `ok`, call->err has the comment. */
struct value *checkout_result(const struct checkout *job, bool ok);
/* Leaves the directory itself, which its user may have no right to make again. */
bool checkout_empty_directory(struct call *call, const char *dir);
bool checkout_is_empty(struct arena *arena, const char *dir);

/* latest.c and detached.c */
struct value *git_latest(struct call *call);
struct value *git_detached(struct call *call);

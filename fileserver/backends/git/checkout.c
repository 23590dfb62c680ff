#include "fileserver/backends/git/checkout.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "fileserver/backends/git/command.h"
#include "fileserver/backends/git/dir.h"
#include "fileserver/backends/git/refs.h"
#include "fileserver/seen_roots.h"

enum {
    /* How long a tree is kept after its last use, for those who are still reading it. */
    GRACE_SECONDS = 600,
    /* A use is noted no more often than this. */
    TOUCH_SECONDS = 60,
};

/* Within the remote's directory. */
#define TREES "trees"
#define UNFINISHED                                                                                           \
    "unfinished"                /* a directory for each commit that is being checked out, which is its lock  \
                                 */
#define NO_COMMITS "no_commits" /* an empty file for each name that git has said is none */

static const char *path_in(const struct git_remote *remote, struct arena *arena, const char *dir,
                           const char *name)
{
    return path_join(arena, git_remote_path(remote, arena, dir), name);
}

/* Whether it exists. */
static bool use_tree(const char *tree)
{
    struct stat status;

    if (stat(tree, &status) == -1)
        return false;
    if (status.st_mtime + TOUCH_SECONDS < time(NULL))
        utimensat(AT_FDCWD, tree, NULL, 0);
    return true;
}

static bool would_block(const struct git_remote *remote, const char *name, struct error *err)
{
    errno = EWOULDBLOCK;
    return error_errno(err, "%s of the git remote %s is not checked out", name, remote->shown);
}

/* What a killed attempt has left is not reused, since its git may still be writing there. */
static bool write_tree(const struct git_remote *remote, struct arena *arena, const char *commit, int lock,
                       struct error *err)
{
    const char *tree = path_in(remote, arena, TREES, commit);
    char *attempt = arena_printf(arena, "%s/XXXXXX", path_in(remote, arena, UNFINISHED, commit));

    if (!mkdtemp(attempt))
        return error_errno(err, "cannot create the directory %s", attempt);

    const char *files = path_join(arena, attempt, "files");
    struct error unused;
    /* git syncs none of the files, and a power cut would leave them empty under the tree's name. */
    bool ok = dir_make(files, 0700, err) &&
              git_command(remote, arena, GIT("--work-tree", files, "read-tree", "--reset", "-u", commit),
                          path_join(arena, attempt, "index"), NULL, err) &&
              (syncfs(lock) == 0 || error_errno(err, "cannot sync %s", files)) &&
              dir_make(path_parent(arena, tree), 0700, err) &&
              (rename(files, tree) == 0 || error_errno(err, "cannot create the directory %s", tree));

    dir_remove(ok ? path_parent(arena, attempt) : attempt, &unused);
    return ok;
}

/* A second process waits for the lock, and then finds the tree. */
static bool check_out(const struct git_remote *remote, struct arena *arena, const char *commit,
                      enum blocking blocking, struct error *err)
{
    const char *tree = path_in(remote, arena, TREES, commit);

    if (use_tree(tree))
        return true;
    if (blocking == NONBLOCKING)
        return would_block(remote, commit, err);

    int lock = git_dir_lock(path_in(remote, arena, UNFINISHED, commit), err);
    bool ok = use_tree(tree) || (lock != -1 && write_tree(remote, arena, commit, lock, err));

    if (lock != -1)
        close(lock);
    if (ok)
        return true;
    error_format_prefix(err, "cannot check out %s of %s", commit, remote->shown);
    err->code = 0; /* it must not pass for a missing file */
    return false;
}

/* That a name is no commit holds until the refs change, and is noted so that git is asked once. */
static bool is_commit(const struct git_remote *remote, struct arena *arena, const char *name,
                      enum blocking blocking, bool *is_one, struct error *err)
{
    const struct timespec *fetched = &remote->refs.status.st_mtim;
    const char *note =
        path_in(remote, arena, NO_COMMITS,
                arena_printf(arena, "%s-%jd.%ld", name, (intmax_t)fetched->tv_sec, fetched->tv_nsec));

    *is_one = file_exists(path_in(remote, arena, TREES, name));
    if (*is_one || file_exists(note))
        return true;
    if (blocking == NONBLOCKING)
        return would_block(remote, name, err);
    if (!git_has_commit(remote, arena, name, is_one, err))
        return false;
    if (*is_one ||
        (dir_make(path_parent(arena, note), 0700, err) && file_replace_unsynced(note, BYTES(""), 0600, err)))
        return true;
    err->code = 0;
    return false;
}

/* `commit` becomes NULL if the name stands for none. */
static bool find_commit(const struct git_remote *remote, struct arena *arena, const char *name,
                        enum blocking blocking, const char **commit, struct error *err)
{
    const struct value *types = map_get(remote->settings, "ref_types");

    *commit = NULL;
    for (size_t i = 0; !*commit && i < types->count; i++) {
        const char *type = value_cstring(types->items[i]);
        bool is_one = false;

        if (strcmp(type, "sha") == 0 && git_may_be_commit(remote, name) &&
            !is_commit(remote, arena, name, blocking, &is_one, err))
            return false;
        *commit = is_one ? name : git_ref_id(remote, arena, type, name);
    }
    if (!*commit && map_get(remote->pins, name) && !git_is_full_id(name))
        return error_set(err, "%s is not within the depth of the git remote %s: give the commit's full id",
                         name, remote->shown);
    return true;
}

bool git_tree(const struct git_remote *remote, struct arena *arena, const char *name, enum blocking blocking,
              const char **dir, struct error *err)
{
    const char *commit;

    if (!find_commit(remote, arena, name, blocking, &commit, err) ||
        (!commit && !find_commit(remote, arena, git_remote_text(remote, "fallback"), blocking, &commit, err)))
        return false;
    *dir = commit ? path_in(remote, arena, TREES, commit) : NULL;
    return !commit || check_out(remote, arena, commit, blocking, err);
}

bool git_check_not_gone(const struct git_remote *remote, const char *name, const char *root, const char *tree,
                        struct error *err)
{
    struct arena *arena = arena_new();
    const char *label = arena_printf(arena, "%s:/%s of the git remote %s", name, root, remote->shown);
    bool ok = seen_roots_check(remote->config, label, tree && dir_exists(path_join(arena, tree, root)), err);

    arena_free(arena);
    return ok;
}

bool git_follow_branches(const struct git_remote *remote, struct arena *arena, const struct value *commits,
                         struct error *err)
{
    const struct value *old = remote->refs.commits;

    for (size_t i = 0; i < old->count; i++) {
        const struct value *now = map_find(commits, old->entries[i].key);

        /* This use starts the old tree's grace. */
        if (!value_equal(now, old->entries[i].value) &&
            use_tree(path_in(remote, arena, TREES, old->entries[i].value->text.data)) && now &&
            !check_out(remote, arena, now->text.data, BLOCKING, err))
            return false;
    }
    return true;
}

/* Of those in `dir` that are not among the keys of `kept`. */
static bool discard_older(const struct git_remote *remote, struct arena *arena, const char *dir,
                          time_t seconds, const struct value *kept, struct error *err)
{
    DIR *listing = opendir(git_remote_path(remote, arena, dir));
    bool ok = true;

    if (!listing)
        return true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        const char *path = path_in(remote, arena, dir, entry->d_name);
        struct stat status;

        if (entry->d_name[0] != '.' && !map_get(kept, entry->d_name) && stat(path, &status) == 0 &&
            status.st_mtime + seconds < time(NULL))
            ok = git_dir_discard(remote, arena, path, err);
    }
    closedir(listing);
    return ok;
}

bool git_prune_trees(const struct git_remote *remote, struct arena *arena, const struct value *commits,
                     struct error *err)
{
    struct value *current = value_map(arena);

    for (size_t i = 0; i < commits->count; i++)
        map_put(current, commits->entries[i].value, value_null());
    return discard_older(remote, arena, TREES, GRACE_SECONDS + TOUCH_SECONDS, current, err) &&
           discard_older(remote, arena, UNFINISHED, GRACE_SECONDS + GIT_TIMEOUT_SECONDS, NULL, err) &&
           discard_older(remote, arena, NO_COMMITS, GRACE_SECONDS, NULL, err);
}

bool git_remove_trees(const struct git_remote *remote, struct arena *arena, struct error *err)
{
    static const char *const dirs[] = {UNFINISHED, TREES, NO_COMMITS};
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(dirs); i++)
        ok = git_dir_discard(remote, arena, git_remote_path(remote, arena, dirs[i]), err);
    return ok;
}

#include "fileserver/backends/git/fetch.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "fileserver/backends/git/checkout.h"
#include "fileserver/backends/git/command.h"
#include "fileserver/backends/git/dir.h"
#include "fileserver/backends/git/refs.h"

/* Files are served as they were committed, whatever the repository's .gitattributes say. */
static bool create_repository(const struct git_remote *remote, struct arena *arena, struct error *err)
{
    const char *attributes = git_remote_path(remote, arena, GIT_REPOSITORY "/info/attributes");

    return file_exists(attributes) ||
           (git_command(remote, arena, GIT("init", "--quiet", "--bare", "--template="), NULL, NULL, err) &&
            dir_make(path_parent(arena, attributes), 0700, err) &&
            file_replace(attributes, BYTES("* -text -ident -filter -working-tree-encoding\n"), 0600, err));
}

/* A git that was killed leaves its locks behind. Under the directory's own lock, any that exists is stale. */
static bool remove_stale_locks(const struct git_remote *remote, struct arena *arena)
{
    const char *repository = git_remote_path(remote, arena, GIT_REPOSITORY);
    struct error unused;
    const struct value *files = root_list(&(struct root){repository}, arena, LISTING_FILES, "", &unused);
    bool any = false;

    for (size_t i = 0; files && i < files->count; i++) {
        if (bytes_ends_with(files->items[i]->text, BYTES(".lock")))
            any |= unlink(path_join(arena, repository, files->items[i]->text.data)) == 0;
    }
    return any;
}

/* The commit gets a ref, which keeps it from git's collection of garbage once its branch has moved on. */
static bool pin(const struct git_remote *remote, struct arena *arena, const char *id, const char *depth,
                struct error *err)
{
    const char *ref = arena_printf(arena, "refs/pinned/%s", id);
    bool is_here;

    if (!git_is_full_id(id) || map_get(remote->refs.commits, ref))
        return true;
    if (!git_has_commit(remote, arena, id, &is_here, err))
        return false;
    if (is_here)
        return git_command(remote, arena, GIT("update-ref", ref, id), NULL, NULL, err);

    const char *refspec = arena_printf(arena, "%s:%s", id, ref);

    /* An option names one commit for all remotes, and the server's words say that this one lacks it. */
    return git_command(remote, arena, GIT("fetch", "--quiet", "--no-tags", depth, "origin", refspec), NULL,
                       NULL, err) ||
           strstr(err->text, "not our ref");
}

static bool fetch_pins(const struct git_remote *remote, struct arena *arena, const char *depth,
                       struct error *err)
{
    for (size_t i = 0; i < remote->pins->count; i++) {
        const char *id = value_cstring(remote->pins->entries[i].key);

        if (!pin(remote, arena, id, depth, err))
            return error_prefix(err, "the commit %s", id);
    }
    return true;
}

static bool fetch_locked(struct git_remote *remote, struct arena *arena, struct error *err)
{
    const char *depth =
        git_remote_flag(remote, "depth")
            ? arena_printf(arena, "--depth=%s", value_str(arena, map_get(remote->settings, "depth")))
            : NULL;
    bool was_fetched = git_load_refs(remote);
    struct bytes listed;

    if (!create_repository(remote, arena, err) ||
        !git_command(remote, arena, GIT("fetch", "--quiet", "--prune", "--no-tags", "origin", depth), NULL,
                     NULL, err) ||
        !fetch_pins(remote, arena, depth, err) ||
        !git_command(remote, arena, GIT("for-each-ref", "--format=%(objectname) %(refname)"), NULL, &listed,
                     err))
        return false;

    const struct value *commits = git_parse_refs(arena, listed);
    bool unchanged = was_fetched && value_equal(commits, remote->refs.commits);

    if (!unchanged && !(git_follow_branches(remote, arena, commits, err) &&
                        file_replace(git_remote_path(remote, arena, GIT_REFS), listed, 0600, err)))
        return false;
    return git_prune_trees(remote, arena, commits, err);
}

bool git_fetch(struct git_remote *remote, struct error *err)
{
    int lock = git_dir_lock(remote->dir, err);
    if (lock == -1)
        return error_prefix(err, "cannot fetch %s", remote->shown);

    struct arena *arena = arena_new();
    bool ok = fetch_locked(remote, arena, err) ||
              (remove_stale_locks(remote, arena) && fetch_locked(remote, arena, err));

    arena_free(arena);
    close(lock);
    return ok || error_prefix(err, "cannot fetch %s", remote->shown);
}

void git_fetch_each(struct git_remote *remotes)
{
    for (struct git_remote *remote = remotes; remote; remote = remote->next) {
        struct error err;

        if (!git_fetch(remote, &err))
            log_error("%s", err.text);
    }
}

/* The refs go first, so that no one asks for what is being removed. */
bool git_clear_cache(const struct git_remote *remote, struct error *err)
{
    int lock = git_dir_lock(remote->dir, err);
    if (lock == -1)
        return false;

    struct arena *arena = arena_new();
    bool ok = (file_remove(git_remote_path(remote, arena, GIT_REFS), err) || err->code == ENOENT) &&
              git_remove_trees(remote, arena, err) &&
              git_dir_discard(remote, arena, git_remote_path(remote, arena, GIT_REPOSITORY), err);

    arena_free(arena);
    close(lock);
    return ok;
}

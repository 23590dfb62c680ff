#include "store/files/git/repository.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "store/files/git/command.h"
#include "store/files/root.h"
#include "store/files/seen_roots.h"

enum {
    /* How long a tree is kept after its branch has moved on, for those who are still reading it. */
    GRACE_SECONDS = 600,
    SHORTEST_COMMIT_ID = 7,
    LONGEST_COMMIT_ID = 64,
};

#define GIT(...) ((const char *const[]){"git", __VA_ARGS__, NULL})

static const struct ref_kind {
    const char *name; /* in ref_types */
    const char *prefix;
} ref_kinds[] = {
    {"branch", "refs/remotes/origin/"},
    {"tag", "refs/tags/"},
};

static const char *part(const struct git_remote *remote, struct arena *arena, const char *name)
{
    return path_join(arena, remote->folder, name);
}

static const char *tree_path(const struct git_remote *remote, struct arena *arena, const char *commit)
{
    return path_join(arena, part(remote, arena, "trees"), commit);
}

/* Each line is "ID NAME". */
static struct value *parse_refs(struct arena *arena, struct bytes text)
{
    struct value *commits = value_map(arena);
    struct bytes line;
    struct bytes commit;
    struct bytes name;

    while (bytes_cut(text, BYTES("\n"), &line, &text)) {
        if (bytes_cut(line, BYTES(" "), &commit, &name))
            map_put(commits, value_string(arena, name), value_string(arena, commit));
    }
    return commits;
}

bool git_load_refs(struct git_remote *remote)
{
    struct git_refs *refs = &remote->refs;
    struct arena *arena = arena_new();
    const char *path = part(remote, arena, "refs");
    struct error unused;
    struct stat status;
    struct bytes text;
    bool fetched = stat(path, &status) == 0;

    if (fetched && file_same(&refs->status, &status)) {
        arena_free(arena);
        return true;
    }
    fetched = fetched && file_read(arena, path, &text, &unused);
    arena_free(refs->arena);
    *refs = (struct git_refs){arena, .commits = parse_refs(arena, fetched ? text : BYTES(""))};
    if (fetched)
        refs->status = status;
    return fetched;
}

bool git_need_refs(struct git_remote *remote, struct error *err)
{
    return git_load_refs(remote) ||
           error_set(err, "the git remote %s has not been fetched yet", remote->shown);
}

static bool allows(const struct git_remote *remote, const char *kind)
{
    return list_contains(map_get(remote->settings, "ref_types"),
                         &(struct value){.type = VALUE_TEXT, .text = bytes_of(kind)});
}

const char *git_short_name(const struct git_remote *remote, const char *ref)
{
    for (size_t i = 0; i < COUNT_OF(ref_kinds); i++) {
        if (bytes_starts_with(bytes_of(ref), bytes_of(ref_kinds[i].prefix)) &&
            allows(remote, ref_kinds[i].name))
            return ref + strlen(ref_kinds[i].prefix);
    }
    return NULL;
}

/* The tree is written under another name first, so a reader sees all of it or none. */
static bool export_tree(const struct git_remote *remote, struct arena *arena, const char *commit,
                        struct error *err)
{
    const char *tree = tree_path(remote, arena, commit);

    if (file_exists(tree))
        return true;

    char *workshop = arena_printf(arena, "%s.XXXXXX", tree);

    if (!folder_make(path_parent(arena, tree), 0700, err) || !mkdtemp(workshop))
        return error_set(err, "cannot create the folder %s: %s", workshop, strerror(errno));

    const char *files = path_join(arena, workshop, "files");
    struct error unused;
    bool ok = folder_make(files, 0700, err) &&
              git_command(remote, arena, GIT("--work-tree", files, "read-tree", "--reset", "-u", commit),
                          path_join(arena, workshop, "index"), NULL, err);

    if (ok && rename(files, tree) == -1 && !file_exists(tree)) /* another process may have been quicker */
        ok = error_errno(err, "cannot create the folder %s", tree);
    folder_remove(workshop, &unused);
    return ok;
}

bool git_may_be_commit(const struct git_remote *remote, const char *name)
{
    size_t len = strspn(name, "0123456789abcdef");

    return !name[len] && len >= SHORTEST_COMMIT_ID && len <= LONGEST_COMMIT_ID && allows(remote, "sha");
}

static bool is_commit(const struct git_remote *remote, struct arena *arena, const char *name)
{
    struct error unused;

    if (!git_may_be_commit(remote, name))
        return false;
    return file_exists(tree_path(remote, arena, name)) ||
           git_command(remote, arena, GIT("cat-file", "-e", arena_printf(arena, "%s^{commit}", name)), NULL,
                       NULL, &unused);
}

static const char *find_commit(const struct git_remote *remote, struct arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ref_kinds); i++) {
        const char *commit =
            map_cstring(remote->refs.commits, arena_printf(arena, "%s%s", ref_kinds[i].prefix, name));

        if (commit && allows(remote, ref_kinds[i].name))
            return commit;
    }
    return is_commit(remote, arena, name) ? name : NULL;
}

bool git_tree(struct git_remote *remote, struct arena *arena, const char *name, const char **folder,
              struct error *err)
{
    bool fetched = git_load_refs(remote);
    const char *commit = fetched ? find_commit(remote, arena, name) : NULL;

    if (fetched && !commit)
        commit = find_commit(remote, arena, git_remote_text(remote, "fallback"));
    *folder = commit ? tree_path(remote, arena, commit) : NULL;
    return !commit || export_tree(remote, arena, commit, err);
}

bool git_check_not_gone(const struct git_remote *remote, const char *name, const char *root, const char *tree,
                        struct error *err)
{
    struct arena *arena = arena_new();
    const char *label = arena_printf(arena, "%s:/%s of the git remote %s", name, root, remote->shown);
    bool ok =
        seen_roots_check(remote->config, label, tree && folder_exists(path_join(arena, tree, root)), err);

    arena_free(arena);
    return ok;
}

/* Files are served as they were committed, whatever the repository's .gitattributes say. */
static bool create_repository(const struct git_remote *remote, struct arena *arena, struct error *err)
{
    const char *attributes = part(remote, arena, GIT_REPOSITORY "/info/attributes");

    return file_exists(attributes) ||
           (git_command(remote, arena, GIT("init", "--quiet", "--bare", "--template="), NULL, NULL, err) &&
            folder_make(path_parent(arena, attributes), 0700, err) &&
            file_replace(attributes, BYTES("* -text -ident -filter -working-tree-encoding\n"), 0600, err));
}

/* A branch that was in use gets its new tree now, so that no request waits for it. */
static bool follow_branches(const struct git_remote *remote, struct arena *arena, const struct value *commits,
                            struct error *err)
{
    const struct value *old = remote->refs.commits;

    for (size_t i = 0; i < old->count; i++) {
        const struct value *now = map_find(commits, old->entries[i].key);

        if (value_equal(now, old->entries[i].value))
            continue;

        /* The new time stamp starts the old tree's grace. */
        bool in_use =
            utimensat(AT_FDCWD, tree_path(remote, arena, old->entries[i].value->text.data), NULL, 0) == 0;

        if (in_use && now && !export_tree(remote, arena, now->text.data, err))
            return false;
    }
    return true;
}

static bool remove_old_trees(const struct git_remote *remote, struct arena *arena,
                             const struct value *commits, struct error *err)
{
    DIR *trees = opendir(part(remote, arena, "trees"));
    struct value *current = value_map(arena);
    bool ok = true;

    if (!trees)
        return true;
    for (size_t i = 0; i < commits->count; i++)
        map_put(current, commits->entries[i].value, value_null());
    for (const struct dirent *entry; ok && (entry = readdir(trees));) {
        const char *tree = tree_path(remote, arena, entry->d_name);
        const char *doomed = part(remote, arena, "doomed"); /* half a tree must never be served */
        struct stat status;

        if (entry->d_name[0] != '.' && !map_get(current, entry->d_name) && stat(tree, &status) == 0 &&
            status.st_mtime + GRACE_SECONDS < time(NULL))
            ok = folder_remove(doomed, err) && (rename(tree, doomed) == -1 || folder_remove(doomed, err));
    }
    closedir(trees);
    return ok;
}

/* A git that was killed leaves its locks behind. Under the folder's own lock, any that exists is stale. */
static bool remove_stale_locks(const struct git_remote *remote, struct arena *arena)
{
    const char *repository = part(remote, arena, GIT_REPOSITORY);
    struct error unused;
    const struct value *files = root_list(&(struct root){repository}, arena, LISTING_FILES, "", &unused);
    bool any = false;

    for (size_t i = 0; files && i < files->count; i++) {
        if (bytes_ends_with(files->items[i]->text, BYTES(".lock")))
            any |= unlink(path_join(arena, repository, files->items[i]->text.data)) == 0;
    }
    return any;
}

static bool fetch_locked(struct git_remote *remote, struct arena *arena, struct error *err)
{
    const char *depth =
        git_remote_flag(remote, "depth")
            ? arena_printf(arena, "--depth=%s", value_str(arena, map_get(remote->settings, "depth")))
            : NULL;
    struct bytes listed;

    if (!create_repository(remote, arena, err) ||
        !git_command(remote, arena, GIT("fetch", "--quiet", "--prune", "--no-tags", "origin", depth), NULL,
                     NULL, err) ||
        !git_command(remote, arena, GIT("for-each-ref", "--format=%(objectname) %(refname)"), NULL, &listed,
                     err))
        return false;

    const struct value *commits = parse_refs(arena, listed);
    bool unchanged = git_load_refs(remote) && value_equal(commits, remote->refs.commits);

    if (!unchanged && !(follow_branches(remote, arena, commits, err) &&
                        file_replace(part(remote, arena, "refs"), listed, 0600, err)))
        return false;
    return remove_old_trees(remote, arena, commits, err);
}

bool git_fetch(struct git_remote *remote, struct error *err)
{
    if (!folder_make(remote->folder, 0700, err))
        return false;

    int lock = open(remote->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock == -1)
        return error_errno(err, "cannot open %s", remote->folder);

    struct arena *arena = arena_new();
    bool locked = flock(lock, LOCK_EX) == 0 || error_errno(err, "cannot lock %s", remote->folder);
    bool ok = locked && fetch_locked(remote, arena, err);

    if (locked && !ok && remove_stale_locks(remote, arena))
        ok = fetch_locked(remote, arena, err);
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

#include "system/file/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/xattr.h"
#include "system/file/install.h"
#include "system/file/path.h"

enum {
    MOST_DEPTH = 2048,
};

/* The directories that are being walked, the innermost first. */
struct ancestor {
    const struct stat *status;
    const struct ancestor *above;
};

static bool visit(const struct tree_walk *walk, struct tree_node *node, const struct ancestor *above,
                  struct error *err);

/* Sorted. Sets errno on failure. */
static struct value *names_in(struct arena *arena, DIR *listing)
{
    struct value *names = value_list(arena);

    for (;;) {
        errno = 0;

        const struct dirent *entry = readdir(listing);

        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            list_append(names, value_bytes(arena, bytes_of(entry->d_name)));
    }
    if (errno)
        return NULL;
    list_sort(names);
    return names;
}

bool tree_unlink(const struct tree_node *node)
{
    return unlinkat(node->at->dir, node->at->name, S_ISDIR(node->status->st_mode) ? AT_REMOVEDIR : 0) == 0;
}

static bool visit_entry(const struct tree_walk *walk, struct tree_node *node, const struct ancestor *above,
                        struct error *err)
{
    struct location target = {-1};
    struct error unfollowed;

    if (walk->follows && S_ISLNK(node->status->st_mode) &&
        location_find_by(&target, node->at->name, &(struct location_rules){node->at->dir, true},
                         &unfollowed) &&
        target.status.st_mode) {
        node->at = &target;
        node->status = &target.status;
    }

    bool ok = visit(walk, node, above, err);

    location_close(&target);
    return ok;
}

static bool visit_all_in(const struct tree_walk *walk, const struct tree_node *dir,
                         const struct ancestor *above, struct error *err)
{
    if (dir->depth == MOST_DEPTH)
        return error_set(err, "cannot read %s: it lies too deep", walk->root);

    int fd = location_open(dir->at, O_RDONLY | O_DIRECTORY, 0, err);

    if (fd == -1)
        return (err->code == ENOENT && dir->depth) || error_prefix(err, "cannot read %s", dir->path);

    struct arena *scratch = arena_new();
    DIR *listing = fdopendir(fd);
    const struct value *names = listing ? names_in(scratch, listing) : NULL;
    bool ok = names || error_errno(err, "cannot read %s", dir->path);

    for (size_t i = 0; ok && i < names->count; i++) {
        struct location at = {fd};
        const char *name = names->items[i]->text.data;
        struct tree_node node = {path_join(scratch, dir->path, name),
                                 dir->depth ? path_join(scratch, dir->relative, name) : name,
                                 name,
                                 &at,
                                 &at.status,
                                 dir->depth + 1};

        snprintf(at.name, sizeof at.name, "%s", name);
        ok = (location_stat(&at) || error_errno(err, "cannot read %s", node.path)) &&
             (!at.status.st_mode || visit_entry(walk, &node, &(struct ancestor){dir->status, above}, err));
    }
    if (listing)
        closedir(listing);
    arena_free(scratch);
    return ok;
}

static bool is_ancestor(const struct stat *status, const struct ancestor *above)
{
    while (above && (above->status->st_dev != status->st_dev || above->status->st_ino != status->st_ino))
        above = above->above;
    return above;
}

static bool visit(const struct tree_walk *walk, struct tree_node *node, const struct ancestor *above,
                  struct error *err)
{
    return (!walk->before || walk->before(walk->argument, node, err)) &&
           (!S_ISDIR(node->status->st_mode) || node->prune || is_ancestor(node->status, above) ||
            visit_all_in(walk, node, above, err)) &&
           (!walk->after || walk->after(walk->argument, node, err));
}

/* From `at`, which the walk's root only names. */
static bool tree_walk_at(const struct tree_walk *walk, const struct location *at, struct error *err)
{
    return visit(walk, &(struct tree_node){walk->root, "", path_last_part(walk->root), at, &at->status}, NULL,
                 err);
}

bool tree_walk(const struct tree_walk *walk, struct error *err)
{
    struct location at;
    /* A dangling link is visited itself. */
    struct location_rules rules = {AT_FDCWD, file_exists(walk->root), walk->read_only};

    if (!location_find_by(&at, walk->root, &rules, err))
        return error_prefix(err, "cannot read %s", walk->root);
    errno = ENOENT;

    bool ok =
        at.status.st_mode ? tree_walk_at(walk, &at, err) : error_errno(err, "cannot read %s", walk->root);

    location_close(&at);
    return ok;
}

struct copy_job {
    struct arena *arena;
    const char *from;
    const char *to;
    const struct perms *owner;
    struct value *made; /* {directory whose copy is new: None} */
};

static bool copy_node(void *argument, struct tree_node *node, struct error *err)
{
    const struct copy_job *job = argument;
    const char *to = node->depth ? path_join(job->arena, job->to, node->relative) : job->to;
    struct perms perms = job->owner ? *job->owner : perms_of(node->status);

    perms.mode = (int)(node->status->st_mode & ALLPERMS);
    if (S_ISDIR(node->status->st_mode)) {
        if (!dir_exists(to))
            map_set(job->made, node->path, value_null());
        perms.mode |= S_IRWXU;
        return perms_make_dirs(job->arena, to, &perms, err);
    }
    if (S_ISREG(node->status->st_mode))
        return install_copy_of(location_open(node->at, O_RDONLY | O_NONBLOCK, 0, err), node->path, to, &perms,
                               err);

    char target[PATH_MAX] = "";

    if (readlinkat(node->at->dir, node->at->name, target, sizeof target - 1) == -1)
        return error_set(err, "cannot copy %s, which is a device, a pipe or a socket", node->path);
    perms = perms_for_link(job->arena, job->from, node->path, node->status, perms);
    return install_symlink(to, target, &perms, err);
}

/* After what it holds, whose arrival would change its time, and which would inherit its default ACL. */
static bool finish_directory(void *argument, struct tree_node *node, struct error *err)
{
    const struct copy_job *job = argument;
    const char *to = path_join(job->arena, job->to, node->relative);

    if (!S_ISDIR(node->status->st_mode) || !map_get(job->made, node->path))
        return true;

    int from = location_open(node->at, O_RDONLY | O_DIRECTORY, 0, err);
    int fd = from == -1 ? -1 : location_open_path(to, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0, err);
    bool ok =
        (fd != -1 && xattr_copy(job->arena, from, fd) && fchmod(fd, node->status->st_mode & ALLPERMS) == 0 &&
         futimens(fd, (struct timespec[]){node->status->st_atim, node->status->st_mtim}) == 0) ||
        error_errno(err, "cannot copy the attributes of %s", node->path);

    if (from != -1)
        close(from);
    if (fd != -1)
        close(fd);
    return ok;
}

static bool check_apart(struct arena *arena, const char *from, const char *to, struct error *err)
{
    return !path_is_within(path_canonical(arena, to), path_canonical(arena, from)) ||
           error_set(err, "cannot copy %s into itself", from);
}

bool tree_copy(const char *from, const char *to, const struct perms *owner, struct error *err)
{
    struct arena *scratch = arena_new();
    struct copy_job job = {scratch, from, to, owner, value_map(scratch)};
    bool ok = check_apart(scratch, from, to, err) &&
              tree_walk(&(struct tree_walk){from, copy_node, finish_directory, &job}, err);

    arena_free(scratch);
    return ok;
}

bool tree_rename(const char *from, const char *to, struct error *err)
{
    struct location old;
    struct location new = {-1};
    /* A planted hard link must not come to lie where it is trusted. */
    int fd = location_find(&old, from, false, err) ? location_open(&old, O_PATH, 0, err) : -1;
    bool ok = (fd != -1 && location_find(&new, to, false, err)) ||
              error_prefix(err, "cannot move %s to %s", from, to);

    errno = ENOTDIR;
    ok = ok && (((!new.needs_dir || S_ISDIR(old.status.st_mode)) &&
                 renameat(old.dir, old.name, new.dir, new.name) == 0) ||
                error_errno(err, "cannot move %s to %s", from, to));
    if (fd != -1)
        close(fd);
    location_close(&old);
    location_close(&new);
    return ok;
}

bool tree_move(const char *from, const char *to, struct error *err)
{
    if (tree_rename(from, to, err))
        return true;
    if (err->code != EXDEV)
        return false;

    struct location at;

    if (!location_find(&at, from, false, err))
        return error_prefix(err, "cannot move %s", from);

    struct arena *scratch = arena_new();
    struct copy_job job = {scratch, from, to, NULL, value_map(scratch)};
    bool is_new = !path_type(to, false);
    bool copied = (!S_ISDIR(at.status.st_mode) || check_apart(scratch, from, to, err)) &&
                  tree_walk_at(&(struct tree_walk){from, copy_node, finish_directory, &job}, &at, err);

    /* Or the next run would take a partial copy for a whole one. */
    if (!copied && is_new)
        tree_remove(to, &(struct error){0});
    location_close(&at);
    arena_free(scratch);
    return copied && tree_remove(from, err);
}

bool tree_remove(const char *path, struct error *err)
{
    struct stat root;
    struct stat status;

    if (lstat(path, &status) == 0 && stat("/", &root) == 0 && file_same(&root, &status))
        return error_set(err, "The root directory cannot be removed");
    return dir_remove(path, err);
}

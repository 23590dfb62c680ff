#include "modules/exec/file/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/xattr.h"
#include "modules/exec/file/install.h"
#include "modules/exec/file/path.h"

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool visit(const struct tree_walk *walk, FTS *tree, FTSENT *entry, struct error *err)
{
    const char *below = entry->fts_level ? entry->fts_path + strlen(walk->root) : "";
    struct tree_node node = {entry->fts_path,    below + strspn(below, "/"), entry->fts_name,
                             entry->fts_accpath, entry->fts_statp,           entry->fts_level};

    errno = entry->fts_errno;
    if (entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR || entry->fts_info == FTS_DNR)
        return (errno == ENOENT && entry->fts_level) || error_errno(err, "cannot read %s", entry->fts_path);
    if (entry->fts_info != FTS_DP && walk->before && !walk->before(walk->argument, &node, err))
        return false;
    if (node.prune)
        fts_set(tree, entry, FTS_SKIP);
    return entry->fts_info == FTS_D || !walk->after || walk->after(walk->argument, &node, err);
}

bool tree_walk(const struct tree_walk *walk, struct error *err)
{
    char *const roots[] = {(char *)walk->root, NULL};
    FTS *tree = fts_open(roots, FTS_COMFOLLOW | (walk->follows ? FTS_LOGICAL : FTS_PHYSICAL), by_name);
    bool ok = tree || error_errno(err, "cannot read %s", walk->root);

    while (ok) {
        errno = 0;

        FTSENT *entry = fts_read(tree);

        if (!entry) {
            ok = !errno || error_errno(err, "cannot read %s", walk->root);
            break;
        }
        ok = visit(walk, tree, entry, err);
    }
    if (tree)
        fts_close(tree);
    return ok;
}

struct copying {
    struct arena *arena;
    const char *to;
    const struct perms *owner;
    struct value *made; /* {directory whose copy is new: None} */
};

static bool copy_node(void *argument, struct tree_node *node, struct error *err)
{
    const struct copying *copying = argument;
    const char *to = node->depth ? path_join(copying->arena, copying->to, node->relative) : copying->to;
    struct perms perms = copying->owner ? *copying->owner : perms_of(node->status);

    perms.mode = (int)(node->status->st_mode & ALLPERMS);
    if (S_ISDIR(node->status->st_mode)) {
        if (!folder_exists(to))
            map_set(copying->made, node->path, value_null());
        perms.mode |= S_IRWXU;
        return perms_make_folders(copying->arena, to, &perms, err);
    }
    if (S_ISREG(node->status->st_mode))
        return install_copy(node->handle, to, &perms, err);

    const char *target = path_link_target(copying->arena, node->handle);

    if (!target)
        return error_set(err, "cannot copy %s, which is a device, a pipe or a socket", node->path);
    return install_symlink(to, target, &perms, err);
}

/* After what it holds, whose arrival would change its time, and which would inherit its default ACL. */
static bool finish_directory(void *argument, struct tree_node *node, struct error *err)
{
    const struct copying *copying = argument;
    const char *to = path_join(copying->arena, copying->to, node->relative);

    if (!S_ISDIR(node->status->st_mode) || !map_get(copying->made, node->path))
        return true;

    int fd = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd != -1 && xattr_copy(copying->arena, node->handle, fd) &&
               fchmod(fd, node->status->st_mode & ALLPERMS) == 0 &&
               futimens(fd, (struct timespec[]){node->status->st_atim, node->status->st_mtim}) == 0) ||
              error_errno(err, "cannot copy the attributes of %s", node->path);

    if (fd != -1)
        close(fd);
    return ok;
}

bool tree_copy(const char *from, const char *to, const struct perms *owner, struct error *err)
{
    struct arena *scratch = arena_new();
    struct copying copying = {scratch, to, owner, value_map(scratch)};
    bool ok = !path_is_within(path_canonical(scratch, to), path_canonical(scratch, from)) ||
              error_set(err, "cannot copy %s into itself", from);

    ok = ok && tree_walk(&(struct tree_walk){from, copy_node, finish_directory, &copying}, err);
    arena_free(scratch);
    return ok;
}

bool tree_rename(const char *from, const char *to, struct error *err)
{
    return rename(from, to) == 0 || error_errno(err, "cannot move %s to %s", from, to);
}

bool tree_move(const char *from, const char *to, struct error *err)
{
    if (tree_rename(from, to, err))
        return true;
    if (err->code != EXDEV)
        return false;

    struct arena *scratch = arena_new();
    const char *target = path_link_target(scratch, from);
    bool copied = target ? install_link(to, target, false, err) : tree_copy(from, to, NULL, err);

    arena_free(scratch);
    return copied && tree_remove(from, err);
}

bool tree_remove(const char *path, struct error *err)
{
    struct stat root;
    struct stat status;

    if (lstat(path, &status) == 0 && stat("/", &root) == 0 && file_same(&root, &status))
        return error_set(err, "Refusing to make \"/\" absent");
    return folder_remove(path, err);
}

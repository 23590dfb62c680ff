#include "fileserver/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "fileserver/seen_roots.h"

struct root_walk {
    const struct root *root;
    struct arena *arena;
    enum listing kind;
    struct bytes prefix;
    struct value *found; /* by name */
    struct error *err;
    size_t entries_left;
    bool has_failed;
};

/* The directories being walked, the innermost first, so that a link back to one is not followed for ever. */
struct open_dir {
    struct stat status;
    const struct open_dir *outer;
    int depth;
};

static const char *joined(struct arena *arena, const char *dir, const char *name)
{
    return dir && *dir ? path_join(arena, dir, name) : name;
}

/* NULL for a name that is not under the mountpoint. */
static const char *unmounted(const struct root *root, const char *name)
{
    size_t len = root->mountpoint ? strlen(root->mountpoint) : 0;

    if (!len)
        return name;
    return strncmp(name, root->mountpoint, len) == 0 && name[len] == '/' ? name + len + 1 : NULL;
}

static bool missing(const char *name, struct error *err)
{
    errno = ENOENT;
    return error_errno(err, "%s", name);
}

static bool check_not_removed(const struct root *root, struct error *err)
{
    return !root->is_checkout || dir_exists(root->dir) ||
           error_set(err, "the checkout %s was removed while it was read", root->dir);
}

static void close_file(void *fd)
{
    close(*(int *)fd);
}

static bool open_in(const struct root *root, struct arena *arena, const char *name, struct served_file *file,
                    struct error *err)
{
    const char *within = unmounted(root, name);

    if (!within || (root->dir && ignore_hides(root->ignore, root->dir, within)))
        return missing(name, err);
    if (root->fault)
        return error_set(err, "%s", root->fault);
    within = joined(arena, root->inside, within);

    const char *path = path_join(arena, root->dir, within);
    int *fd = arena_alloc(arena, sizeof *fd);

    *fd = beneath_open(root->dir, within, O_RDONLY | O_NONBLOCK, root->links); /* a FIFO must not block */
    if (*fd == -1 && errno == ENOENT)
        return check_not_removed(root, err) &&
               (root->is_absent || root->links != LINKS_TRUSTED ||
                seen_roots_check_way(root->config, path, err)) &&
               missing(name, err);
    if (*fd == -1) {
        bool absent =
            errno == ENOTDIR || errno == EXDEV || errno == ELOOP || errno == ENAMETOOLONG || errno == ENXIO;

        return absent ? missing(name, err) : error_errno(err, "cannot read %s", path);
    }
    arena_defer(arena, close_file, fd);
    *file = (struct served_file){.fd = *fd, .name = name, .path = path};
    return (fstat(*fd, &file->status) == 0 && S_ISREG(file->status.st_mode)) || missing(name, err);
}

bool root_open(const struct root *roots, struct arena *arena, const char *name, struct served_file *file,
               struct error *err)
{
    const char *clean = beneath_name(arena, bytes_of(name));

    for (const struct root *root = roots; root && clean; root = root->next) {
        if (open_in(root, arena, clean, file, err))
            return true;
        if (err->code != ENOENT)
            return false;
    }
    return missing(name, err);
}

bool root_read(struct arena *arena, const struct served_file *file, struct bytes *content, struct error *err)
{
    struct buffer all = {0};
    bool ok = read_all(file->fd, &all) || error_errno(err, "cannot read %s", file->path);

    *content = buffer_finish(&all, arena);
    return ok;
}

static void note(struct root_walk *walk, enum listing kind, const char *name, const struct value *detail)
{
    if (kind == walk->kind && bytes_starts_with(bytes_of(name), walk->prefix) && !map_get(walk->found, name))
        map_set(walk->found, name, detail);
}

static bool leads_outside(struct root_walk *walk, const char *name)
{
    char dir[PATH_MAX];
    char target[PATH_MAX];

    return realpath(walk->root->dir, dir) &&
           realpath(path_join(walk->arena, walk->root->dir, name), target) && strcmp(target, dir) != 0 &&
           !bytes_starts_with(bytes_of(target), bytes_of(path_join(walk->arena, dir, "")));
}

/* A link that is followed out of the root passes for the file that it leads to. */
static void note_link(struct root_walk *walk, int dir, const char *entry, const char *name)
{
    char target[PATH_MAX];
    ssize_t len = walk->kind == LISTING_LINKS ? readlinkat(dir, entry, target, sizeof target) : -1;

    if (len > 0 && (walk->root->links == LINKS_CONFINED || !leads_outside(walk, name)))
        note(walk, LISTING_LINKS, name, value_string(walk->arena, (struct bytes){target, (size_t)len}));
}

static size_t walk_dir(struct root_walk *walk, int fd, const char *name, const struct open_dir *outer);

static void fail_to_list(struct root_walk *walk, const char *name, const char *why)
{
    error_format(walk->err, "cannot list %.1000s: %s", path_join(walk->arena, walk->root->dir, name), why);
    walk->has_failed = true;
}

/* Whether the prefix names something within that directory. */
static bool leads_to_prefix(const struct root_walk *walk, const char *name)
{
    size_t len = strlen(name);

    return walk->prefix.len > len && walk->prefix.data[len] == '/' &&
           bytes_starts_with(walk->prefix, bytes_of(name));
}

static bool may_match(const struct root_walk *walk, const char *name)
{
    return bytes_starts_with(bytes_of(name), walk->prefix) || leads_to_prefix(walk, name);
}

/* What a link leads to; a dangling one counts as a file. */
static int entry_type(int dir, const char *entry, int flags)
{
    struct stat status;

    return fstatat(dir, entry, &status, flags) == 0 ? (int)IFTODT(status.st_mode) : DT_REG;
}

/* What is mounted in a root, or linked into it, can go as a root can. */
static void check_not_gone(struct root_walk *walk, const char *name)
{
    const struct root *root = walk->root;

    if (root->config && !walk->has_failed)
        walk->has_failed =
            seen_roots_status(root->config, path_join(walk->arena, root->dir, name), walk->err) == ROOT_GONE;
}

static void check_link(struct root_walk *walk, int dir, const char *entry, const char *name,
                       bool is_directory)
{
    bool dangles = !is_directory && faccessat(dir, entry, F_OK, AT_EACCESS) == -1;

    if (dangles || (is_directory && leads_outside(walk, name)))
        check_not_gone(walk, name);
    if (dangles && !walk->has_failed && leads_to_prefix(walk, name))
        fail_to_list(walk, name, "the link leads nowhere");
}

static void walk_entry(struct root_walk *walk, int dir, const struct dirent *entry, const char *name,
                       const struct open_dir *ancestors)
{
    const struct root *root = walk->root;
    int type =
        entry->d_type == DT_UNKNOWN ? entry_type(dir, entry->d_name, AT_SYMLINK_NOFOLLOW) : entry->d_type;
    bool is_link = type == DT_LNK;
    bool shown = !(is_link && root->unlisted_links) && !ignore_hides(root->ignore, root->dir, name);

    if (is_link)
        type = entry_type(dir, entry->d_name, 0);
    if (is_link && root->links == LINKS_TRUSTED)
        check_link(walk, dir, entry->d_name, name, type == DT_DIR);
    if (shown && is_link)
        note_link(walk, dir, entry->d_name, name);
    if (shown && (type == DT_REG || type == DT_DIR))
        note(walk, type == DT_REG ? LISTING_FILES : LISTING_DIRS, name, value_null());
    if (type != DT_DIR || (is_link && root->links == LINKS_CONFINED))
        return;

    int fd = openat(dir, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW));

    if (fd == -1) {
        /* Only root may read a file system's lost+found, which holds nothing to serve. */
        if (errno != ENOENT && shown && strcmp(entry->d_name, "lost+found") != 0)
            fail_to_list(walk, name, strerror(errno));
        return;
    }

    bool is_mounted = root->config && is_mount_point(fd, "");
    bool is_empty = walk_dir(walk, fd, name, ancestors) == 0;

    if (shown && (is_mounted || is_empty))
        check_not_gone(walk, name);
    if (shown && is_empty)
        note(walk, LISTING_EMPTY_DIRS, name, value_null());
}

static bool is_within_itself(const struct open_dir *ancestors)
{
    for (const struct open_dir *outer = ancestors->outer; outer; outer = outer->outer) {
        if (outer->status.st_ino == ancestors->status.st_ino &&
            outer->status.st_dev == ancestors->status.st_dev)
            return true;
    }
    return false;
}

/* NULL for a directory that is not entered. */
static DIR *enter(struct root_walk *walk, int fd, const char *name, struct open_dir *ancestors)
{
    DIR *dir = NULL;
    bool is_known = fstat(fd, &ancestors->status) == 0;

    if (is_known && is_within_itself(ancestors))
        return NULL;
    if (ancestors->depth >= VALUE_MAX_DEPTH)
        fail_to_list(walk, name,
                     arena_printf(walk->arena, "it is more than %d levels deep", VALUE_MAX_DEPTH));
    else if (!is_known || !(dir = fdopendir(fd)))
        fail_to_list(walk, name, strerror(errno));
    return dir;
}

static const struct dirent *next_entry(struct root_walk *walk, DIR *dir, const char *name)
{
    errno = 0;

    const struct dirent *entry = walk->has_failed ? NULL : readdir(dir);

    if (!entry && errno)
        fail_to_list(walk, name, strerror(errno));
    if (entry && !walk->entries_left--) {
        fail_to_list(walk, name, "it has too many entries");
        walk->err->code = E2BIG;
        return NULL;
    }
    return entry;
}

/* Closes `fd`. Returns how many entries the directory has, or SIZE_MAX if it was not entered. */
static size_t walk_dir(struct root_walk *walk, int fd, const char *name, const struct open_dir *outer)
{
    struct open_dir ancestors = {.outer = outer, .depth = outer ? outer->depth + 1 : 0};
    DIR *dir = enter(walk, fd, name, &ancestors);
    size_t count = 0;

    if (!dir) {
        close(fd);
        return SIZE_MAX;
    }
    for (const struct dirent *entry; (entry = next_entry(walk, dir, name));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;

        const char *inner = joined(walk->arena, name, entry->d_name);

        count++;
        if (may_match(walk, inner))
            walk_entry(walk, fd, entry, inner, &ancestors);
    }
    closedir(dir);
    return count;
}

static void walk_root(struct root_walk *walk)
{
    const struct root *root = walk->root;
    const char *mountpoint = root->mountpoint ? root->mountpoint : "";
    const char *inside = root->inside ? root->inside : "";

    if (root->fault) {
        error_format(walk->err, "%s", root->fault);
        walk->has_failed = !*mountpoint || may_match(walk, mountpoint);
        return;
    }

    int fd = beneath_open(root->dir, inside, O_RDONLY | O_DIRECTORY, root->links);

    if (fd == -1) {
        if (errno != ENOENT && errno != ENOTDIR && errno != EXDEV)
            fail_to_list(walk, inside, strerror(errno));
        return;
    }
    for (const char *name = mountpoint; *name && strcmp(name, ".") != 0;
         name = path_parent(walk->arena, name))
        note(walk, LISTING_DIRS, name, value_null());
    walk_dir(walk, fd, mountpoint, NULL);
}

struct value *root_list(const struct root *roots, struct arena *arena, enum listing kind, const char *prefix,
                        struct error *err)
{
    return root_list_at_most(roots, arena, kind, prefix, SIZE_MAX, err);
}

struct value *root_list_at_most(const struct root *roots, struct arena *arena, enum listing kind,
                                const char *prefix, size_t most, struct error *err)
{
    struct root_walk walk = {roots, arena, kind, bytes_of(prefix + strspn(prefix, "/")), value_map(arena),
                             err,   most};

    while (bytes_ends_with(walk.prefix, BYTES("/")))
        walk.prefix.len--;
    for (; walk.root && !walk.has_failed; walk.root = walk.root->next) {
        walk_root(&walk);
        walk.has_failed = walk.has_failed || (!walk.root->fault && !check_not_removed(walk.root, err));
    }
    if (walk.has_failed)
        return NULL;
    if (kind == LISTING_LINKS)
        return map_sorted(arena, walk.found);

    struct value *names = map_keys(arena, walk.found);

    list_sort(names);
    return names;
}

bool root_any_known(const struct root *roots)
{
    while (roots && roots->is_absent)
        roots = roots->next;
    return roots != NULL;
}

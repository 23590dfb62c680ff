#include "common/base/file.h"

#include <bsd/stdlib.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_CHUNK = 16 * 1024,
    MOST_DEPTH = 2048,
    MOST_LINKS = 40,
};

enum placement_mode {
    REPLACE,
    REPLACE_UNSYNCED,
    CREATE,
};

char *path_join(struct arena *arena, const char *dir, const char *name)
{
    bool has_slash = bytes_ends_with(bytes_of(dir), BYTES("/"));
    char *path = arena_alloc(arena, strlen(dir) + strlen("/") + strlen(name) + 1);

    stpcpy(stpcpy(stpcpy(path, dir), has_slash ? "" : "/"), name);
    return path;
}

char *path_parent(struct arena *arena, const char *path)
{
    return arena_copy(arena, bytes_of(dirname(arena_copy(arena, bytes_of(path)))));
}

const char *path_link_target(struct arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t len = readlink(path, target, sizeof target);

    return len == -1 ? NULL : arena_copy(arena, (struct bytes){target, (size_t)len});
}

const char *path_resolved(struct arena *arena, const char *path)
{
    for (int links = 0; links < MOST_LINKS; links++) {
        const char *target = path_link_target(arena, path);

        if (!target)
            break;
        path = *target == '/' ? target : path_join(arena, path_parent(arena, path), target);
    }
    return path;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool dir_exists(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_is_missing(const char *path)
{
    return !file_exists(path) && errno == ENOENT;
}

bool file_same(const struct stat *before, const struct stat *now)
{
    return before->st_dev == now->st_dev && before->st_ino == now->st_ino &&
           before->st_size == now->st_size && before->st_ctim.tv_sec == now->st_ctim.tv_sec &&
           before->st_ctim.tv_nsec == now->st_ctim.tv_nsec;
}

bool read_all(int fd, struct buffer *out)
{
    for (;;) {
        char *room = buffer_reserve(out, out->len < out->capacity ? 1 : READ_CHUNK);
        ssize_t got = read(fd, room, out->capacity - out->len);

        if (got == 0)
            return true;
        if (got > 0)
            out->len += (size_t)got;
        else if (errno != EINTR)
            return false;
    }
}

bool write_all(int fd, struct bytes content)
{
    while (content.len) {
        ssize_t put = write(fd, content.data, content.len);

        if (put >= 0)
            content = bytes_from(content, (size_t)put);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_set_mode(int fd, mode_t mode)
{
    char handle[sizeof "/proc/self/fd/-2147483648"];

    snprintf(handle, sizeof handle, "/proc/self/fd/%d", fd);
    return fchmod(fd, mode) == 0 || (errno == EBADF && chmod(handle, mode) == 0);
}

bool file_read(struct arena *arena, const char *path, struct bytes *content, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    return fd == -1 ? error_errno(err, "cannot read %s", path)
                    : file_read_opened(arena, fd, path, content, err);
}

/* A pipe that another user has left must not hold up the run. */
bool file_read_guarded(struct arena *arena, const char *path, struct bytes *content, struct error *err)
{
    return file_read_opened(arena, location_open_path(path, O_RDONLY | O_NONBLOCK, 0, err), path, content,
                            err);
}

bool file_read_opened(struct arena *arena, int fd, const char *path, struct bytes *content, struct error *err)
{
    if (fd == -1)
        return error_prefix(err, "cannot read %s", path);

    struct buffer all = {0};
    bool ok = read_all(fd, &all) || error_errno(err, "cannot read %s", path);

    close(fd);
    /* The arena adopts the buffer: no copy of a large file, or of a key, is left behind. */
    buffer_add_char(&all, '\0');
    all.data = xreallocarray(all.data, all.len, 1);
    arena_defer(arena, free, all.data);
    *content = (struct bytes){all.data, all.len - 1};
    return ok;
}

bool sync_parent(const char *path, struct error *err)
{
    char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd != -1 && fsync(fd) == 0) || error_errno(err, "cannot sync %s", parent);

    if (fd != -1)
        close(fd);
    free(copy);
    return ok;
}

bool sync_directory(int dir)
{
    int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = fd != -1 && fsync(fd) == 0;

    if (fd != -1)
        close(fd);
    return ok;
}

void file_name_temporary(struct location *at, const struct location *beside)
{
    *at = (struct location){beside->dir};
    snprintf(at->name, sizeof at->name, ".brine.%08x%08x", arc4random(), arc4random());
}

static bool place(const char *path, struct bytes content, mode_t mode, enum placement_mode how,
                  struct error *err)
{
    bool synced = how != REPLACE_UNSYNCED;
    struct location at;
    struct location temp;

    if (!location_find(&at, path, false, err))
        return error_prefix(err, "cannot create a file beside %s", path);
    file_name_temporary(&temp, &at);

    int fd = openat(at.dir, temp.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = fd != -1 || error_errno(err, "cannot create a file beside %s", path);

    if (ok) {
        ok = (write_all(fd, content) && fchmod(fd, mode) == 0 && (!synced || fsync(fd) == 0) &&
              (how == CREATE ? linkat(at.dir, temp.name, at.dir, at.name, 0)
                             : renameat(at.dir, temp.name, at.dir, at.name)) == 0) ||
             error_errno(err, "cannot write %s", path);
        if (!ok || how == CREATE)
            unlinkat(at.dir, temp.name, 0);
        close(fd);
    }
    ok = ok &&
         (!synced || sync_directory(at.dir) || error_errno(err, "cannot sync the directory of %s", path));
    location_close(&at);
    return ok;
}

bool file_replace(const char *path, struct bytes content, mode_t mode, struct error *err)
{
    return place(path, content, mode, REPLACE, err);
}

bool file_replace_unsynced(const char *path, struct bytes content, mode_t mode, struct error *err)
{
    return place(path, content, mode, REPLACE_UNSYNCED, err);
}

bool file_create(const char *path, struct bytes content, mode_t mode, struct error *err)
{
    return place(path, content, mode, CREATE, err);
}

static bool make_parent(UNUSED void *argument, int dir, const char *name)
{
    return mkdirat(dir, name, 0755) == 0;
}

bool dir_make(const char *path, mode_t mode, struct error *err)
{
    struct location at;

    if (file_exists(path))
        return true;
    if (!location_find_by(&at, path, &(struct location_rules){AT_FDCWD, .make_dir = make_parent}, err))
        return error_prefix(err, "cannot create the directory %s", path);

    bool ok = mkdirat(at.dir, at.name, mode) == 0 || errno == EEXIST ||
              error_errno(err, "cannot create the directory %s", path);

    location_close(&at);
    return ok;
}

/* Sets errno on failure. */
static bool remove_within(int dir, const char *name, int depth)
{
    /* As rm: a directory under such a name could be emptied, but never removed. */
    errno = EINVAL;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return false;
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return true;

    int cause = errno;
    int fd = depth < MOST_DEPTH ? openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    DIR *listing = fd == -1 ? NULL : fdopendir(fd);
    bool ok = true;

    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ok = remove_within(fd, entry->d_name, depth + 1);
    }
    cause = ok ? cause : errno;
    if (listing)
        closedir(listing);
    if (ok && (unlinkat(dir, name, AT_REMOVEDIR) == 0 || errno == ENOENT))
        return true;
    if (!ok || errno == ENOTDIR)
        errno = cause;
    return false;
}

bool dir_remove(const char *path, struct error *err)
{
    struct location at;

    if (!location_find(&at, path, false, err))
        return err->code == ENOENT || error_prefix(err, "cannot remove %s", path);

    bool ok = remove_within(at.dir, at.name, 0) || error_errno(err, "cannot remove %s", path);

    location_close(&at);
    return ok;
}

bool file_remove(const char *path, struct error *err)
{
    struct location at;

    if (!location_find(&at, path, false, err))
        return error_prefix(err, "cannot remove %s", path);

    bool ok = unlinkat(at.dir, at.name, S_ISDIR(at.status.st_mode) ? AT_REMOVEDIR : 0) == 0 ||
              error_errno(err, "cannot remove %s", path);

    location_close(&at);
    return ok;
}

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_CHUNK = 16 * 1024,
    MOST_OPEN_FOLDERS = 16,
    MOST_LINKS = 40,
};

enum placing {
    REPLACE,
    REPLACE_UNSYNCED,
    CREATE,
};

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    bool has_slash = bytes_ends_with(bytes_of(folder), BYTES("/"));
    char *path = arena_alloc(arena, strlen(folder) + strlen("/") + strlen(name) + 1);

    stpcpy(stpcpy(stpcpy(path, folder), has_slash ? "" : "/"), name);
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

bool folder_exists(const char *path)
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

bool file_read(struct arena *arena, const char *path, struct bytes *content, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd == -1)
        return error_errno(err, "cannot read %s", path);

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

/* The name starts with a dot, so that whoever lists the folder passes over it. */
static char *temporary_beside(const char *path)
{
    char *copy = xstrdup(path);
    char *pattern = xasprintf("%s/.brine.XXXXXX", dirname(copy));

    free(copy);
    return pattern;
}

static bool place(const char *path, struct bytes content, mode_t mode, enum placing how, struct error *err)
{
    char *temp = temporary_beside(path);
    bool synced = how != REPLACE_UNSYNCED;
    bool ok = false;
    int fd = mkostemp(temp, O_CLOEXEC); /* 0600, so never wider than asked for */

    if (fd == -1) {
        error_errno(err, "cannot create a file beside %s", path);
        goto out;
    }
    ok = write_all(fd, content) && fchmod(fd, mode) == 0 && (!synced || fsync(fd) == 0) &&
         (how == CREATE ? link(temp, path) : rename(temp, path)) == 0;
    if (!ok)
        error_errno(err, "cannot write %s", path);
    if (!ok || how == CREATE)
        unlink(temp);
    close(fd);
    ok = ok && (!synced || sync_parent(path, err));
out:
    free(temp);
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

bool folder_make(const char *path, mode_t mode, struct error *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !*path)
        return error_errno(err, "cannot create the folder %s", path);

    char *copy = xstrdup(path);
    bool ok = folder_make(dirname(copy), 0755, err);

    free(copy);
    if (ok && mkdir(path, mode) == -1 && errno != EEXIST)
        return error_errno(err, "cannot create the folder %s", path);
    return ok;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

bool folder_remove(const char *path, struct error *err)
{
    return nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           error_errno(err, "cannot remove %s", path);
}

#include "cluster/roots_place.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <unistd.h>

#include "common/base/file.h"
#include "fileserver/beneath.h"

static int enter(int dir, const char *name, struct roots_approach approach)
{
    static const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int inner = openat(dir, name, flags);
    struct stat status;

    if (inner != -1 || !approach.mode)
        return inner;
    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && (S_ISLNK(status.st_mode) || approach.clears))
        unlinkat(dir, name, 0);
    if ((mkdirat(dir, name, approach.mode) == -1 && errno != EEXIST) || fsync(dir) == -1)
        return -1;
    return openat(dir, name, flags);
}

bool roots_find_place(struct arena *arena, const char *root, const struct value *path,
                      struct roots_approach approach, struct roots_place *place, struct error *err)
{
    const char *clean = beneath_name(arena, value_content(path));
    struct bytes rest;
    struct bytes part;

    if (!clean || !*clean)
        return error_set(err, "'%.300s' is no path within a root", value_content(path).data);
    if (approach.mode && !dir_make(root, approach.mode, err))
        return false;
    *place =
        (struct roots_place){path_join(arena, root, clean), open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    for (rest = bytes_of(clean); place->dir != -1 && bytes_cut(rest, BYTES("/"), &part, &rest);) {
        int inner = enter(place->dir, arena_copy(arena, part), approach);
        int cause = errno;

        close(place->dir);
        place->dir = inner;
        errno = cause;
    }
    place->name = strrchr(place->path, '/') + 1;
    return place->dir != -1 || error_errno(err, "cannot write %s", place->path);
}

/* The sender's, by its name. Where that cannot be given, the master's own, which lets in no one else. */
static gid_t group_due(const struct value *name)
{
    const struct group *group = getgrnam(value_content(name).data);

    return group && (geteuid() == 0 || group_member(group->gr_gid)) ? group->gr_gid : getegid();
}

bool roots_has_group(int fd, const struct value *name)
{
    struct stat status;

    return !name || (fstat(fd, &status) == 0 && status.st_gid == group_due(name));
}

bool roots_give_group(int fd, const struct value *name)
{
    return roots_has_group(fd, name) || fchown(fd, (uid_t)-1, group_due(name)) == 0;
}

struct value *roots_dirs_for(struct arena *arena, const struct config *config, const struct value *item,
                             struct error *err)
{
    return roots_dirs(arena, config, value_content(map_get(item, "channel")).data,
                      value_content(map_get(item, "environment")).data, err);
}

const struct value *roots_list_in(struct arena *arena, const struct value *body, const char *key)
{
    return value_is(map_get(body, key), VALUE_LIST) ? map_get(body, key) : value_list(arena);
}

int roots_open_directory(struct arena *arena, const char *root, const struct value *path)
{
    struct roots_place place;
    struct error absent;

    if (!value_content(path).len)
        return open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!roots_find_place(arena, root, path, ROOTS_READ, &place, &absent))
        return -1;

    int fd = enter(place.dir, place.name, ROOTS_READ);

    close(place.dir);
    return fd;
}

mode_t roots_mode_due(mode_t held, mode_t sent, bool is_first, bool is_final)
{
    mode_t closed = (held & (sent | S_IRWXU | S_ISGID | S_ISVTX)) | (sent & S_ISVTX);

    if (!is_first)
        return closed;
    return is_final ? sent : closed | S_IRWXU;
}

#include "system/archive/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/strlist.h"
#include "system/file/path.h"

struct late_directory {
    struct archive_member member;
    struct late_directory *next;
};

struct destination {
    struct arena *arena;
    const struct unpack_options *options;
    uid_t uid;
    gid_t gid;
    mode_t umask;
    bool is_root;
    bool changed_owners;
    int fd;
    const char *parent; /* of the latest member, which the next is likely to share */
    int parent_fd;
    const char *temporary;
    struct value *made;                 /* {path: True} of the members so far */
    struct value *links;                /* {"DEVICE INODE": True} of the symbolic links among them */
    struct value *ids;                  /* {"u NAME" or "g NAME": number, or -1} */
    struct late_directory *directories; /* the latest first */
};

static void forget_parent(struct destination *destination)
{
    if (destination->parent)
        close(destination->parent_fd);
    destination->parent = NULL;
}

static void destination_close(void *argument)
{
    struct destination *destination = argument;

    forget_parent(destination);
    close(destination->fd);
}

struct destination *destination_open(struct arena *arena, const char *dir,
                                     const struct unpack_options *options, uid_t uid, gid_t gid,
                                     struct error *err)
{
    struct destination *destination = arena_alloc(arena, sizeof *destination);

    *destination = (struct destination){arena,
                                        options,
                                        uid,
                                        gid,
                                        umask(0),
                                        geteuid() == 0,
                                        .fd = location_open_path(dir, O_PATH | O_DIRECTORY, 0, err),
                                        .made = value_map(arena),
                                        .links = value_map(arena),
                                        .ids = value_map(arena)};
    umask(destination->umask);
    if (destination->fd == -1) {
        error_format_prefix(err, "cannot open %s", dir);
        return NULL;
    }
    destination->temporary = arena_printf(arena, ".brine-extracting-%d", getpid());
    arena_defer(arena, destination_close, destination);
    return destination;
}

static const char *identity(struct arena *arena, const struct stat *status)
{
    return arena_printf(arena, "%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_own_link(void *argument, const struct stat *link)
{
    const struct destination *destination = argument;

    return map_get(destination->links, identity(destination->arena, link));
}

static bool make_parent(void *argument, int dir, const char *name)
{
    const struct destination *destination = argument;
    int fd = mkdirat(dir, name, ACCESSPERMS) == 0
                 ? openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                 : -1;
    bool ok = fd != -1 && fchownat(fd, "", destination->uid, destination->gid, AT_EMPTY_PATH) == 0;

    if (fd != -1)
        close(fd);
    return ok;
}

/* A missing directory is made, unless it is a link that names it. */
static int open_directory(struct destination *destination, const char *path, struct error *err)
{
    struct location_rules rules = {destination->fd, .make_dir = make_parent, is_own_link, destination};
    struct location at;

    location_find_by(&at, arena_printf(destination->arena, "./%s/.", path), &rules, err);
    return at.dir;
}

static const char *parent_of(struct arena *arena, const char *path)
{
    return arena_copy(arena, (struct bytes){path, (size_t)(path_last_part(path) - path)});
}

static bool enter_parent(struct destination *destination, const char *path, struct error *err)
{
    const char *parent = parent_of(destination->arena, path);

    if (str_is(parent, destination->parent))
        return true;
    forget_parent(destination);
    destination->parent_fd = open_directory(destination, parent, err);
    if (destination->parent_fd == -1)
        return false;
    destination->parent = parent;
    unlinkat(destination->parent_fd, destination->temporary, 0); /* of a run that was killed */
    return true;
}

/* A name that this machine knows counts for more than the number. */
static id_t id_for(struct destination *destination, bool is_user, const char *name, id_t number)
{
    if (!destination->is_root || destination->options->ignores_owners)
        return (id_t)-1;
    if (!name || destination->options->ignores_owner_names)
        return number;

    const char *key = arena_printf(destination->arena, "%c %s", is_user ? 'u' : 'g', name);

    if (!map_get(destination->ids, key)) {
        const struct passwd *user = is_user ? getpwnam(name) : NULL;
        const struct group *group = is_user ? NULL : getgrnam(name);

        map_set_int(destination->ids, key, user ? user->pw_uid : group ? group->gr_gid : INT64_C(-1));
    }

    int64_t found = map_get(destination->ids, key)->integer;

    return found == -1 ? number : (id_t)found;
}

/* A link or a device still has the temporary name. */
static bool set_attributes(struct destination *destination, int fd, const struct archive_member *member,
                           struct error *err)
{
    const struct unpack_options *options = destination->options;
    uid_t own_uid = id_for(destination, true, member->user, member->status.st_uid);
    gid_t own_gid = id_for(destination, false, member->group, member->status.st_gid);
    uid_t uid = destination->uid == (uid_t)-1 ? own_uid : destination->uid;
    gid_t gid = destination->gid == (gid_t)-1 ? own_gid : destination->gid;
    bool is_given_away = (uid != own_uid && (own_uid != (uid_t)-1 || uid != geteuid())) ||
                         (gid != own_gid && (own_gid != (gid_t)-1 || gid != getegid()));
    bool is_directory = S_ISDIR(member->status.st_mode);
    bool has_mode = member->has_mode && !options->ignores_modes;
    mode_t mode = has_mode ? member->status.st_mode & ALLPERMS : is_directory ? ACCESSPERMS : DEFFILEMODE;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, member->status.st_mtim};

    if (!has_mode || options->applies_umask)
        mode &= ACCESSPERMS & ~destination->umask;
    /* A program must not come to run as someone whom the archive did not mean. */
    if (is_given_away && !is_directory)
        mode &= ~(mode_t)(S_ISUID | S_ISGID);
    destination->changed_owners |= is_given_away;
    /* EINVAL is for a number that a container has no place for. */
    if (fchownat(fd, "", uid, gid, AT_EMPTY_PATH) == -1 &&
        (is_given_away || (errno != EINVAL && errno != EPERM)))
        return error_errno(err, "cannot set its owner");
    if (!S_ISLNK(member->status.st_mode) && (has_mode || !is_directory) && !file_set_mode(fd, mode))
        return error_errno(err, "cannot set its mode");
    return options->ignores_times ||
           (is_directory || S_ISREG(member->status.st_mode)
                ? futimens(fd, times)
                : utimensat(destination->parent_fd, destination->temporary, times, AT_SYMLINK_NOFOLLOW)) ==
               0 ||
           error_errno(err, "cannot set its time");
}

static bool make_file(struct destination *destination, const struct archive_member *member,
                      struct reader *reader, struct error *err)
{
    int fd =
        openat(destination->parent_fd, destination->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd == -1)
        return error_errno(err, "cannot create it");

    bool ok = reader_copy(reader, fd, err) && set_attributes(destination, fd, member, err);

    return (close(fd) == 0 || (ok && error_errno(err, "cannot write it"))) && ok;
}

static bool make_hard_link(struct destination *destination, const struct archive_member *member,
                           struct error *err)
{
    const char *target = member_path(destination->arena, member->target);

    if (!map_get(destination->made, target))
        return error_set(err, "it is a hard link to '%s', which was not extracted before it", member->target);

    int fd = open_directory(destination, parent_of(destination->arena, target), err);

    if (fd == -1)
        return false;

    bool ok = linkat(fd, path_last_part(target), destination->parent_fd, destination->temporary, 0) == 0 ||
              error_errno(err, "cannot link it to %s", target);

    close(fd);
    return ok;
}

static bool make_node(struct destination *destination, const struct archive_member *member, struct error *err)
{
    int parent = destination->parent_fd;
    const char *name = destination->temporary;
    struct location at = {parent};
    struct stat status;

    snprintf(at.name, sizeof at.name, "%s", name);
    if (!S_ISLNK(member->status.st_mode)) {
        if (mknodat(parent, name, member->status.st_mode & S_IFMT, member->status.st_rdev) == -1)
            return error_errno(err, "cannot create it");
    } else if (symlinkat(member->target, parent, name) == 0 &&
               fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        map_set(destination->links, identity(destination->arena, &status), value_bool(true));
    } else {
        return error_errno(err, "cannot create it");
    }

    int fd = location_open(&at, O_PATH, 0, err);
    bool ok = fd != -1 && set_attributes(destination, fd, member, err);

    if (fd != -1)
        close(fd);
    return ok;
}

bool directory_is_shared(const struct stat *status)
{
    struct stat root;

    return status->st_mode & S_ISVTX || (stat("/", &root) == 0 && is_same_file(status, &root));
}

static bool add_directory(struct destination *destination, const struct archive_member *member,
                          const char *name, struct error *err)
{
    struct stat status;
    bool existed = fstatat(destination->parent_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool has_mode = member->has_mode && !destination->options->ignores_modes;

    /* Until it has its mode, what is put in it is private. */
    if (!existed && mkdirat(destination->parent_fd, name, has_mode ? S_IRWXU : ACCESSPERMS) == -1)
        return error_errno(err, "cannot create it");
    if (existed && !S_ISDIR(status.st_mode)) {
        int fd = open_directory(destination, member_path(destination->arena, member->name), err);

        return fd != -1 && close(fd) == 0;
    }
    if (existed && (destination->options->keeps_existing_dirs || directory_is_shared(&status)))
        return true;

    struct late_directory *late = arena_alloc(destination->arena, sizeof *late);

    *late = (struct late_directory){*member, destination->directories};
    destination->directories = late;
    return true;
}

bool destination_add(struct destination *destination, const struct archive_member *member,
                     struct reader *reader, struct error *err)
{
    const char *path = member_path(destination->arena, member->name);

    if (!enter_parent(destination, path, err))
        return false;
    if (S_ISDIR(member->status.st_mode))
        return add_directory(destination, member, path_last_part(path), err);

    int parent = destination->parent_fd;
    bool ok = member->is_hard_link              ? make_hard_link(destination, member, err)
              : S_ISREG(member->status.st_mode) ? make_file(destination, member, reader, err)
                                                : make_node(destination, member, err);

    ok = ok && (renameat(parent, destination->temporary, parent, path_last_part(path)) == 0 ||
                error_errno(err, "cannot put it in place"));
    /* Renaming one name of a file onto another leaves both. */
    if (!ok || member->is_hard_link)
        unlinkat(parent, destination->temporary, 0);
    map_set(destination->made, path, value_bool(true));
    return ok;
}

bool destination_finish(struct destination *destination, struct error *err)
{
    for (const struct late_directory *late = destination->directories; late; late = late->next) {
        const char *path = member_path(destination->arena, late->member.name);

        if (!enter_parent(destination, path, err))
            return error_prefix(err, "%s", path);

        int fd = openat(destination->parent_fd, path_last_part(path),
                        O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

        if (fd == -1)
            return error_errno(err, "cannot open %s", path);

        bool ok = set_attributes(destination, fd, &late->member, err);

        close(fd);
        if (!ok)
            return error_prefix(err, "%s", path);
    }
    return true;
}

bool destination_changed_owners(const struct destination *destination)
{
    return destination->changed_owners;
}

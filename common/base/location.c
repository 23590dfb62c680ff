#include "common/base/location.h"

#include <errno.h>
#include <linux/magic.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ANYONE ((uid_t)-1)
#define DIRECTORY (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

enum {
    MOST_LINKS = 40,
    PASSWD_BYTES = 1024,
};

struct path_walk {
    const struct location_rules *rules;
    int links;
    bool ended_early; /* at a missing directory, which the location then names */
    struct error *err;
};

static bool fail(struct error *err, int code)
{
    error_format(err, "%s", strerror(code));
    errno = err->code = code;
    return false;
}

static bool refuse(struct error *err, const char *kind, const char *name, uid_t planter)
{
    char room[PASSWD_BYTES];
    struct passwd entry;
    struct passwd *user = NULL;

    if (planter == ANYONE)
        error_format(err, "other users can write there or above");
    else if (getpwuid_r(planter, &entry, room, sizeof room, &user) == 0 && user)
        error_format(err, "user %s does not own what it leads to", user->pw_name);
    else
        error_format(err, "user %u does not own what it leads to", planter);
    error_format_prefix(err, "the %s '%s' could have been planted", kind, name);
    errno = err->code = EPERM;
    return false;
}

static bool is_same(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool has_acl(int dir)
{
    int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool found = fd == -1 || fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0;

    if (fd != -1)
        close(fd);
    return found;
}

/* Who can add a name to the directory: its owner, or ANYONE if that is root and others may too; or else 0. */
static uid_t writer_of(int dir, const struct stat *status)
{
    if (status->st_uid)
        return status->st_uid;
    return status->st_mode & S_IWOTH || (status->st_mode & S_IWGRP && (status->st_gid || has_acl(dir)))
               ? ANYONE
               : 0;
}

/* Goes from `start` towards the root, until `stops` says so. */
static bool climb(int start, bool (*stops)(int dir, const struct stat *status, void *argument),
                  void *argument)
{
    struct stat here;
    struct stat below = {0};
    int dir = openat(start, ".", DIRECTORY);
    bool stopped = false;

    for (; dir != -1 && !stopped && fstat(dir, &here) == 0 && !is_same(&here, &below); below = here) {
        int above = openat(dir, "..", DIRECTORY);

        stopped = stops(dir, &here, argument);
        close(dir);
        dir = above;
    }
    if (dir != -1)
        close(dir);
    return stopped;
}

static bool is_top(UNUSED int dir, const struct stat *status, void *top)
{
    return is_same(status, top);
}

static bool lies_beneath(const struct location *at, struct stat *top)
{
    return is_same(&at->status, top) || (strcmp(at->name, "..") != 0 && climb(at->dir, is_top, top));
}

/* Who, besides its owner, could have given a link its place, or a directory above it its name. */
struct mover {
    uid_t uid;       /* 0 for no one */
    struct stat top; /* the highest directory on the way that is open to them */
};

/* In a sticky directory, such as /tmp, no one renames what is another's. */
static bool note_mover(int dir, const struct stat *status, void *argument)
{
    struct mover *mover = argument;
    uid_t uid = !status->st_uid && status->st_mode & S_ISVTX ? 0 : writer_of(dir, status);

    if (uid && (!mover->uid || mover->uid == uid))
        *mover = (struct mover){uid, *status};
    return false;
}

static struct mover mover_of(const struct location *link)
{
    struct mover mover = {ANYONE};

    if (fstat(link->dir, &mover.top) == -1)
        return mover;
    mover.uid = link->status.st_uid         ? mover.top.st_uid
                : link->status.st_nlink > 1 ? writer_of(link->dir, &mover.top)
                                            : 0;
    if (!link->status.st_uid && !mover.uid)
        climb(link->dir, note_mover, &mover);
    return mover;
}

/* What is missing counts as its directory's owner's, who could make it. */
static uid_t owner_of(const struct location *at)
{
    struct stat dir;

    return at->status.st_mode ? at->status.st_uid : fstat(at->dir, &dir) == 0 ? dir.st_uid : 0;
}

static bool is_open_to_users(UNUSED int dir, const struct stat *status, UNUSED void *argument)
{
    return status->st_uid || (status->st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
}

/* Root's link to a directory, in root's tree that a group can write, such as Ubuntu's /var/log. */
static bool is_roots_layout(const struct location *link, const struct location *target)
{
    return !link->status.st_uid && link->status.st_nlink == 1 && S_ISDIR(target->status.st_mode) &&
           !climb(link->dir, is_open_to_users, NULL);
}

static bool may_follow(const struct path_walk *walk, const struct location *link, struct location *target)
{
    const struct location_rules *rules = walk->rules;
    struct stat start;

    if (rules->is_own_link && rules->is_own_link(rules->argument, &link->status))
        return (fstat(rules->from, &start) == 0 && lies_beneath(target, &start)) ||
               error_set(walk->err, "the link '%s' leads out of the destination", link->name);
    if (rules->trusts || geteuid() != 0)
        return true;

    uid_t maker = link->status.st_uid;
    struct mover mover = mover_of(link);
    uid_t owner = owner_of(target);

    target->needs_same_owner |= maker || mover.uid;
    if (maker && maker != owner)
        return refuse(walk->err, "link", link->name, maker);
    /* A link that stays within the mover's own tree leads to nothing that they could not move as well. */
    return !mover.uid || mover.uid == owner || lies_beneath(target, &mover.top) ||
           is_roots_layout(link, target) || refuse(walk->err, "link", link->name, mover.uid);
}

static bool walk_from(struct path_walk *walk, int from, const char *path, int depth, struct location *at);

/* Such as /proc/self/fd/1 or /proc/1/root, whose text is not where they lead. */
static bool follow_in_proc(const struct location *link, bool is_last, struct location *target)
{
    struct statfs volume;

    *target = *link;
    if (fstatfs(link->dir, &volume) == -1 || volume.f_type != PROC_SUPER_MAGIC ||
        fstatat(link->dir, link->name, &target->status, 0) == -1 || S_ISREG(target->status.st_mode))
        return false;
    target->is_kernels = is_last && !S_ISDIR(target->status.st_mode);
    target->dir = openat(link->dir, target->is_kernels ? "." : link->name, DIRECTORY & ~O_NOFOLLOW);
    if (!target->is_kernels)
        snprintf(target->name, sizeof target->name, ".");
    return target->dir != -1;
}

/* The text and the owner are of one and the same link. */
static bool read_link(struct location *at, char text[PATH_MAX])
{
    int fd = openat(at->dir, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (fd == -1)
        return false;

    ssize_t len = fstat(fd, &at->status) == 0 ? readlinkat(fd, "", text, PATH_MAX - 1) : -1;

    close(fd);
    text[len == -1 ? 0 : len] = '\0';
    return len != -1;
}

/* Puts the link's target in its place. */
static bool follow(struct path_walk *walk, bool is_last, int depth, struct location *at)
{
    char text[PATH_MAX];
    struct location target;

    if (++walk->links > MOST_LINKS)
        return fail(walk->err, ELOOP);
    if (!read_link(at, text))
        return fail(walk->err, EAGAIN);
    if (!follow_in_proc(at, is_last, &target) && !walk_from(walk, at->dir, text, depth + 1, &target))
        return false;

    bool ok = may_follow(walk, at, &target);

    location_close(at);
    *at = target;
    return ok;
}

bool location_stat(struct location *at)
{
    if (fstatat(at->dir, at->name, &at->status, AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    at->status = (struct stat){0};
    return errno == ENOENT;
}

static bool move_into(struct location *at, int dir)
{
    if (dir == -1)
        return false;
    location_close(at);
    *at = (struct location){dir};
    return true;
}

/* One part of a path, which `at` names. All but the last are entered. */
static bool step(struct path_walk *walk, bool is_last, int depth, struct location *at)
{
    const struct location_rules *rules = walk->rules;

    if (!is_last && move_into(at, openat(at->dir, at->name, DIRECTORY)))
        return true;
    if (!location_stat(at))
        return fail(walk->err, errno);
    if (!at->status.st_mode && !is_last && !depth && rules->make_dir &&
        !((rules->make_dir(rules->argument, at->dir, at->name) || errno == EEXIST) && location_stat(at)))
        return fail(walk->err, errno);
    if (S_ISLNK(at->status.st_mode) && (!is_last || depth || rules->follows) &&
        !follow(walk, is_last, depth, at))
        return false;
    walk->ended_early |= !is_last && !at->status.st_mode;
    return is_last || walk->ended_early || move_into(at, location_open(at, DIRECTORY, 0, walk->err));
}

/* `depth` counts the links whose text is being walked. */
static bool walk_from(struct path_walk *walk, int from, const char *path, int depth, struct location *at)
{
    *at = (struct location){*path ? openat(from, *path == '/' ? "/" : ".", DIRECTORY) : -1};

    bool ok = at->dir != -1 || fail(walk->err, *path ? errno : ENOENT);

    for (bool is_last = false; ok && !is_last && !walk->ended_early;) {
        const char *name = path + strspn(path, "/");
        size_t len = strcspn(name, "/");

        path = name + len;
        is_last = !path[strspn(path, "/")];
        snprintf(at->name, sizeof at->name, "%.*s", len ? (int)len : 1, len ? name : ".");
        ok = len <= NAME_MAX ? step(walk, is_last, depth, at) : fail(walk->err, ENAMETOOLONG);
    }
    at->needs_dir |= *path == '/';
    if (!ok)
        location_close(at);
    return ok;
}

bool location_find_by(struct location *at, const char *path, const struct location_rules *rules,
                      struct error *err)
{
    struct path_walk walk = {rules, .err = err};

    if (!walk_from(&walk, rules->from, path, 0, at))
        return false;
    if (!walk.ended_early)
        return true;
    location_close(at);
    return fail(err, ENOENT);
}

bool location_find(struct location *at, const char *path, bool follows, struct error *err)
{
    return location_find_by(at, path, &(struct location_rules){AT_FDCWD, follows}, err);
}

void location_close(struct location *at)
{
    int cause = errno;

    if (at->dir != -1)
        close(at->dir);
    at->dir = -1;
    errno = cause;
}

/* Whatever fs.protected_hardlinks says: the link may be older than that setting. */
static bool check_names(const struct location *at, const struct stat *status, struct error *err)
{
    struct stat dir;

    if (S_ISDIR(status->st_mode) || status->st_nlink < 2 || at->is_kernels || geteuid() != 0)
        return true;

    uid_t writer = fstat(at->dir, &dir) == 0 ? writer_of(at->dir, &dir) : ANYONE;

    return !writer || writer == status->st_uid || refuse(err, "hard link", at->name, writer);
}

static bool check_opened(const struct location *at, int fd, struct error *err)
{
    struct stat status;
    struct stat named;

    if (fstat(fd, &status) == -1)
        return fail(err, errno);
    if (at->needs_same_owner && at->status.st_mode && !is_same(&status, &at->status))
        return fail(err, EAGAIN);
    if (at->needs_dir && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
        return fail(err, ENOTDIR);
    if (S_ISDIR(status.st_mode) || at->is_kernels)
        return true;
    /* A planted name that has been taken away again would leave the count at one. */
    if (fstatat(at->dir, at->name, &named, AT_SYMLINK_NOFOLLOW) == -1 || !is_same(&named, &status) ||
        named.st_nlink > 1)
        status.st_nlink = 2;
    return check_names(at, &status, err);
}

int location_open(const struct location *at, int flags, mode_t mode, struct error *err)
{
    if (at->needs_dir && flags & O_CREAT) {
        fail(err, EISDIR);
        return -1;
    }

    /* Nothing is truncated before it has been checked. */
    int fd = openat(at->dir, at->name,
                    (flags & ~O_TRUNC) | (at->is_kernels ? 0 : O_NOFOLLOW) | O_NOCTTY | O_CLOEXEC, mode);

    if (fd == -1) {
        fail(err, errno);
        return -1;
    }
    if (check_opened(at, fd, err) &&
        (!(flags & O_TRUNC) || ftruncate(fd, 0) == 0 || errno == EINVAL || fail(err, errno)))
        return fd;
    close(fd);
    errno = err->code;
    return -1;
}

int location_open_path(const char *path, int flags, mode_t mode, struct error *err)
{
    struct location at;

    if (!location_find(&at, path, !(flags & O_NOFOLLOW), err))
        return -1;

    int fd = location_open(&at, flags, mode, err);

    location_close(&at);
    return fd;
}

static bool is_same_location(const struct location *one, const struct location *other)
{
    struct stat dirs[2];

    if (S_ISDIR(one->status.st_mode))
        return is_same(&one->status, &other->status);
    return fstat(one->dir, &dirs[0]) == 0 && fstat(other->dir, &dirs[1]) == 0 &&
           is_same(&dirs[0], &dirs[1]) && strcmp(one->name, other->name) == 0;
}

bool location_check_real(const char *path, const char *real, struct error *err)
{
    struct error cause;
    struct path_walk walk = {&(struct location_rules){AT_FDCWD, true}, .err = &cause};
    struct path_walk direct = {&(struct location_rules){AT_FDCWD}, .err = &cause};
    struct location at;
    struct location other = {-1};
    bool ok = walk_from(&walk, AT_FDCWD, path, 0, &at) && check_names(&at, &at.status, &cause) &&
              (!real || (walk_from(&direct, AT_FDCWD, real, 0, &other) &&
                         (is_same_location(&at, &other) || fail(&cause, EAGAIN))));

    location_close(&at);
    location_close(&other);
    if (ok || (!real && cause.code != EPERM))
        return true;
    *err = cause;
    return error_prefix(err, "cannot reach %s", path);
}

bool location_check(const char *path, struct error *err)
{
    return location_check_real(path, NULL, err);
}

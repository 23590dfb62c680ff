#include "common/base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/xattr.h"

enum {
    COPY_BYTES = 256 << 10,
    WRITE_BACK_BYTES = 8 << 20,
    /* A pipe gets five seconds to find a reader. */
    READER_TRIES = 100,
    READER_PAUSE_MS = 50,
    KEPT_FLAGS = FS_NODUMP_FL | FS_NOATIME_FL | FS_SYNC_FL | FS_COMPR_FL | FS_SECRM_FL | FS_UNRM_FL,
};

struct atomic_file {
    struct arena *arena;
    const char *path;
    struct location at;
    struct location temporary;
    int original;         /* or -1 */
    struct bytes as_read; /* what the target held when its edit began, if that is known */
    bool has_temporary;   /* not once committed, nor for an atomic file that is in memory */
    int fd;
    bool durable;
    bool keeps_inode;
    bool is_stream; /* the target takes its content in one write, and has no length to set */
    uid_t uid;
    gid_t gid;
    int mode;
    off_t size;
    off_t written_back;
};

static void atomic_file_end(void *argument)
{
    struct atomic_file *atomic_file = argument;

    if (atomic_file->has_temporary)
        unlinkat(atomic_file->at.dir, atomic_file->temporary.name, 0);
    if (atomic_file->fd != -1)
        close(atomic_file->fd);
    location_close(&atomic_file->at);
}

static struct atomic_file *start(struct arena *arena, const struct location *at, const char *path,
                                 bool durable, struct error *err)
{
    struct atomic_file *atomic_file = arena_alloc(arena, sizeof *atomic_file);
    mode_t type = at->status.st_mode & S_IFMT;
    bool is_special = type && type != S_IFREG && type != S_IFLNK;
    struct statvfs volume;

    *atomic_file = (struct atomic_file){arena, path, *at, .original = -1, .fd = -1, .durable = durable};
    arena_defer(arena, atomic_file_end, atomic_file);
    atomic_file_demand(atomic_file, (uid_t)-1, (gid_t)-1, -1);
    file_name_temporary(&atomic_file->temporary, at);
    if (type == S_IFDIR || at->needs_dir) {
        error_format(err, "cannot replace %s, which is not a regular file", path);
        return NULL;
    }
    if (!is_special)
        atomic_file->fd =
            openat(at->dir, atomic_file->temporary.name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    atomic_file->has_temporary = atomic_file->fd != -1;
    /* A file may be writable where its directory is not: under /proc, or mounted on a read-only root. */
    if (is_special || (atomic_file->fd == -1 && type == S_IFREG && errno != ENOSPC && errno != EDQUOT)) {
        atomic_file->is_stream = is_special || (statvfs(path, &volume) == 0 && !volume.f_blocks);
        atomic_file->fd = memfd_create("atomic_file", MFD_CLOEXEC);
    }
    if (atomic_file->fd != -1)
        return atomic_file;
    error_format_errno(err, "cannot create a file beside %s", path);
    return NULL;
}

static bool find(struct location *at, const char *path, bool follows, struct error *err)
{
    return location_find(at, path, follows, err) || error_prefix(err, "cannot create a file beside %s", path);
}

struct atomic_file *atomic_file_start_in(struct arena *arena, struct location *at, const char *path,
                                         bool durable, struct error *err)
{
    struct atomic_file *atomic_file = start(arena, at, path, durable, err);

    if (atomic_file)
        atomic_file->keeps_inode = at->status.st_nlink > 1;
    at->dir = -1;
    return atomic_file;
}

struct atomic_file *atomic_file_start(struct arena *arena, const char *path, bool durable, struct error *err)
{
    struct location at;

    return find(&at, path, true, err) ? atomic_file_start_in(arena, &at, path, durable, err) : NULL;
}

struct atomic_file *atomic_file_start_at(struct arena *arena, const char *path, bool durable,
                                         struct error *err)
{
    struct location at;

    if (!find(&at, path, false, err))
        return NULL;
    if (!at.status.st_mode || S_ISREG(at.status.st_mode) || S_ISLNK(at.status.st_mode))
        return start(arena, &at, path, durable, err);
    location_close(&at);
    error_format(err, "cannot replace %s, which is not a regular file", path);
    return NULL;
}

void atomic_file_demand(struct atomic_file *atomic_file, uid_t uid, gid_t gid, int mode)
{
    atomic_file->uid = uid;
    atomic_file->gid = gid;
    atomic_file->mode = mode;
}

void atomic_file_copy_metadata(struct atomic_file *atomic_file, int original)
{
    atomic_file->original = original;
}

void atomic_file_keep_inode(struct atomic_file *atomic_file)
{
    atomic_file->keeps_inode = true;
}

bool atomic_file_add(struct atomic_file *atomic_file, struct bytes more, struct error *err)
{
    if (!write_all(atomic_file->fd, more))
        return error_errno(err, "cannot write %s", atomic_file->path);
    atomic_file->size += (off_t)more.len;
    /* The disk works while the rest arrives, which leaves the last fsync little to wait for. */
    if (atomic_file->durable && atomic_file->size - atomic_file->written_back >= WRITE_BACK_BYTES) {
        sync_file_range(atomic_file->fd, atomic_file->written_back, 0, SYNC_FILE_RANGE_WRITE);
        atomic_file->written_back = atomic_file->size;
    }
    return true;
}

bool atomic_file_add_file(struct atomic_file *atomic_file, int fd, const char *path, struct error *err)
{
    struct stat status;

    /* Without a writer it would pass for an empty file. */
    if (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode))
        return error_set(err, "cannot read %s: it is a named pipe", path);

    char *block = xmalloc(COPY_BYTES);
    ssize_t len = 0;
    bool ok = true;

    while (ok && (len = read(fd, block, COPY_BYTES)) > 0)
        ok = atomic_file_add(atomic_file, (struct bytes){block, (size_t)len}, err);
    if (len == -1)
        ok = error_errno(err, "cannot read %s", path);
    free(block);
    return ok;
}

bool atomic_file_add_path(struct atomic_file *atomic_file, const char *path, struct error *err)
{
    int fd = location_open_path(path, O_RDONLY | O_NONBLOCK, 0, err);

    if (fd == -1)
        return error_prefix(err, "cannot read %s", path);

    bool ok = atomic_file_add_file(atomic_file, fd, path, err);

    close(fd);
    return ok;
}

static bool set_demanded_owner(const struct atomic_file *atomic_file, int fd)
{
    return (atomic_file->uid == (uid_t)-1 && atomic_file->gid == (gid_t)-1) ||
           fchown(fd, atomic_file->uid, atomic_file->gid) == 0;
}

/* As any program's new file would have it. A directory's default ACL takes the place of the umask. */
static mode_t mode_of_new_file(const struct atomic_file *atomic_file)
{
    const char *directory = path_parent(atomic_file->arena, atomic_file->path);
    mode_t mask = umask(0);
    struct stat probe = {.st_mode = DEFFILEMODE & ~mask};

    umask(mask);

    int fd = getxattr(directory, "system.posix_acl_default", NULL, 0) > 0
                 ? openat(atomic_file->at.dir, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
                 : -1;

    if (fd != -1) {
        fstat(fd, &probe);
        close(fd);
    }
    return probe.st_mode & ALLPERMS;
}

/* Those of chattr, as far as the file system has them. */
static void copy_flags(int old, int fd)
{
    int old_flags;
    int flags;

    if (ioctl(old, FS_IOC_GETFLAGS, &old_flags) == 0 && old_flags & KEPT_FLAGS &&
        ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= old_flags & KEPT_FLAGS;
        ioctl(fd, FS_IOC_SETFLAGS, &flags);
    }
}

/* In this order, since a change of owner clears the setuid bits and the capabilities. `model` may be -1. */
static bool copy_metadata(const struct atomic_file *atomic_file, int model, const struct stat *old)
{
    uid_t uid = atomic_file->uid == (uid_t)-1 ? old->st_uid : atomic_file->uid;
    gid_t gid = atomic_file->gid == (gid_t)-1 ? old->st_gid : atomic_file->gid;
    /* Only root may give a file away, and that must not stop others from replacing it. */
    bool owned = fchown(atomic_file->fd, uid, gid) == 0;
    /* Unasked, another user's setuid bit does not pass to a new owner. */
    bool keeps_bits = owned && (old->st_uid == geteuid() || (uid == old->st_uid && gid == old->st_gid));
    mode_t mode = atomic_file->mode == -1 ? old->st_mode & (keeps_bits ? ALLPERMS : ACCESSPERMS)
                                          : (mode_t)atomic_file->mode;

    copy_flags(model, atomic_file->fd);
    return (owned || set_demanded_owner(atomic_file, atomic_file->fd)) &&
           xattr_copy(atomic_file->arena, model, atomic_file->fd) && fchmod(atomic_file->fd, mode) == 0 &&
           (atomic_file->original == -1 ||
            futimens(atomic_file->fd, (struct timespec[]){old->st_atim, old->st_mtim}) == 0);
}

static bool set_metadata(struct atomic_file *atomic_file, struct error *err)
{
    int model = atomic_file->original;
    struct stat old = {0};

    if (model == -1 && location_stat(&atomic_file->at) && S_ISREG(atomic_file->at.status.st_mode)) {
        old = atomic_file->at.status;
        model = location_open(&atomic_file->at, O_RDONLY | O_NONBLOCK, 0, err);
        if (model == -1 && err->code != EACCES && err->code != ENOENT)
            return error_prefix(err, "cannot write %s", atomic_file->path);
    }
    if (model != -1)
        fstat(model, &old);

    bool ok = S_ISREG(old.st_mode)
                  ? copy_metadata(atomic_file, model, &old)
                  : set_demanded_owner(atomic_file, atomic_file->fd) &&
                        fchmod(atomic_file->fd, atomic_file->mode == -1 ? mode_of_new_file(atomic_file)
                                                                        : (mode_t)atomic_file->mode) == 0;

    if (!ok)
        error_format_errno(err, "cannot write %s", atomic_file->path);
    if (model != atomic_file->original)
        close(model);
    return ok;
}

/* An open file, and what the kernel takes from it at the first write. */
struct open_target {
    int fd;
    struct stat status;
    struct bytes capability;
};

static bool target_open(struct arena *arena, const struct location *at, int flags, struct open_target *target,
                        struct error *err)
{
    for (int tries = 0; tries < READER_TRIES; tries++) {
        target->fd = location_open(at, flags | O_WRONLY | O_NONBLOCK, DEFFILEMODE, err);
        if (target->fd != -1 || err->code != ENXIO)
            break;
        poll(NULL, 0, READER_PAUSE_MS);
    }
    if (target->fd == -1)
        return false;
    fcntl(target->fd, F_SETFL, flags);
    fstat(target->fd, &target->status);
    target->capability = xattr_read(arena, target->fd, XATTR_CAPABILITY);
    return true;
}

/* `ok` is whether all was written. Sets errno on failure. */
static bool target_close(const struct open_target *target, bool ok)
{
    if (ok && target->status.st_mode & (S_ISUID | S_ISGID))
        fchmod(target->fd, target->status.st_mode & ALLPERMS);
    if (ok && target->capability.data)
        fsetxattr(target->fd, XATTR_CAPABILITY, target->capability.data, target->capability.len, 0);
    ok = ok && (fsync(target->fd) == 0 || errno == EINVAL);

    int cause = errno;

    close(target->fd);
    errno = cause;
    return ok;
}

static bool write_stream(const struct atomic_file *atomic_file, struct error *err)
{
    struct buffer content = {0};
    struct open_target target;

    if (!target_open(atomic_file->arena, &atomic_file->at, O_TRUNC, &target, err))
        return error_prefix(err, "cannot write %s", atomic_file->path);

    bool ok = target_close(&target, lseek(atomic_file->fd, 0, SEEK_SET) == 0 &&
                                        read_all(atomic_file->fd, &content) &&
                                        write_all(target.fd, buffer_bytes(&content))) ||
              error_errno(err, "cannot write %s", atomic_file->path);

    buffer_free(&content);
    return ok;
}

static bool meet_demands(const struct atomic_file *atomic_file, struct open_target *target)
{
    if (atomic_file->mode != -1)
        target->status.st_mode = (mode_t)atomic_file->mode;
    return set_demanded_owner(atomic_file, target->fd) &&
           (atomic_file->mode == -1 || fchmod(target->fd, (mode_t)atomic_file->mode) == 0);
}

/* A log may have grown while the edit was made and synced. */
static bool add_growth(struct atomic_file *atomic_file, const struct open_target *target)
{
    struct stat status;
    struct bytes now;
    struct error unreadable;

    if (!atomic_file->as_read.len || fstat(target->fd, &status) == -1 ||
        (size_t)status.st_size <= atomic_file->as_read.len ||
        !file_read_opened(atomic_file->arena,
                          location_open(&atomic_file->at, O_RDONLY | O_NONBLOCK, 0, &unreadable),
                          atomic_file->path, &now, &unreadable) ||
        !bytes_starts_with(now, atomic_file->as_read))
        return true;
    atomic_file->size += (off_t)(now.len - atomic_file->as_read.len);
    return write_all(atomic_file->fd, bytes_from(now, atomic_file->as_read.len));
}

/* So that a full disk leaves the old content whole. */
static bool reserve_room(int fd, off_t size)
{
    return !size || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP;
}

/* The target is never empty meanwhile, and the temporary file stays until the target is on the disk. */
static bool write_over(struct atomic_file *atomic_file, struct open_target *target, struct error *err)
{
    bool ok = (!atomic_file->durable || fsync(atomic_file->fd) == 0) && add_growth(atomic_file, target) &&
              reserve_room(target->fd, atomic_file->size) && meet_demands(atomic_file, target);
    off_t offset = 0;

    while (ok && offset < atomic_file->size)
        ok = sendfile(target->fd, atomic_file->fd, &offset, (size_t)(atomic_file->size - offset)) > 0;
    if (target_close(target, ok && ftruncate(target->fd, atomic_file->size) == 0))
        return true;
    if (!offset || !atomic_file->has_temporary)
        return error_errno(err, "cannot write %s", atomic_file->path);
    error_format_errno(
        err, "cannot finish writing %s, whose new content is in %s", atomic_file->path,
        path_join(atomic_file->arena,
                  path_parent(atomic_file->arena, path_resolved(atomic_file->arena, atomic_file->path)),
                  atomic_file->temporary.name));
    atomic_file->has_temporary = false;
    return false;
}

bool atomic_file_commit(struct atomic_file *atomic_file, struct error *err)
{
    struct open_target target;

    if (atomic_file->is_stream)
        return write_stream(atomic_file, err);
    if (atomic_file->keeps_inode || !atomic_file->has_temporary) {
        if (target_open(atomic_file->arena, &atomic_file->at, 0, &target, err))
            return write_over(atomic_file, &target, err);
        /* A running program, or a file that its owner has made read-only, can still be replaced. */
        if (!atomic_file->has_temporary ||
            (err->code != ENOENT && err->code != ETXTBSY && err->code != EACCES))
            return error_prefix(err, "cannot write %s", atomic_file->path);
    }
    if (!set_metadata(atomic_file, err))
        return false;
    if (atomic_file->durable && fsync(atomic_file->fd) == -1)
        return error_errno(err, "cannot write %s", atomic_file->path);
    if (renameat(atomic_file->at.dir, atomic_file->temporary.name, atomic_file->at.dir,
                 atomic_file->at.name) == 0) {
        atomic_file->has_temporary = false;
        return !atomic_file->durable || sync_directory(atomic_file->at.dir) ||
               error_errno(err, "cannot sync the directory of %s", atomic_file->path);
    }
    if (errno != EBUSY)
        return error_errno(err, "cannot write %s", atomic_file->path);
    /* Nothing can be renamed over a mount point, such as a container's /etc/hosts. */
    return target_open(atomic_file->arena, &atomic_file->at, 0, &target, err)
               ? write_over(atomic_file, &target, err)
               : error_prefix(err, "cannot write %s", atomic_file->path);
}

bool atomic_file_edit(const char *path, struct bytes old, struct bytes new, struct error *err)
{
    struct arena *scratch = arena_new();
    struct atomic_file *atomic_file = atomic_file_start(scratch, path, true, err);

    if (atomic_file) {
        atomic_file->keeps_inode = true;
        atomic_file->as_read = old;
    }

    bool ok = atomic_file && atomic_file_add(atomic_file, new, err) && atomic_file_commit(atomic_file, err);

    arena_free(scratch);
    return ok;
}

bool atomic_file_write(const char *path, struct bytes content, struct error *err)
{
    return atomic_file_edit(path, (struct bytes){0}, content, err);
}

/* Half a line is taken back, unless another writer has added to it. */
static bool append_whole(const struct open_target *target, struct bytes more)
{
    if (write_all(target->fd, more))
        return true;

    int cause = errno;
    off_t end = lseek(target->fd, 0, SEEK_CUR);
    off_t added = end - target->status.st_size;
    struct stat now;

    if (added > 0 && (size_t)added < more.len && fstat(target->fd, &now) == 0 && now.st_size == end &&
        ftruncate(target->fd, target->status.st_size) == -1)
        return false;
    errno = cause;
    return false;
}

bool atomic_file_append(const char *path, struct bytes more, struct error *err)
{
    struct arena *scratch = arena_new();
    struct location at;
    struct open_target target;
    bool ok = (location_find(&at, path, true, err) &&
               target_open(scratch, &at, O_APPEND | (at.status.st_mode ? 0 : O_CREAT), &target, err)) ||
              error_prefix(err, "cannot write %s", path);

    ok = ok &&
         (target_close(&target, append_whole(&target, more)) || error_errno(err, "cannot write %s", path));
    location_close(&at);
    arena_free(scratch);
    return ok;
}

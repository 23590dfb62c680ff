#include "common/base/draft.h"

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
    WRITE_BACK_BYTES = 8 << 20,
    /* A pipe gets five seconds to find a reader. */
    READER_TRIES = 100,
    READER_PAUSE_MS = 50,
    KEPT_FLAGS = FS_NODUMP_FL | FS_NOATIME_FL | FS_SYNC_FL | FS_COMPR_FL | FS_SECRM_FL | FS_UNRM_FL,
};

struct draft {
    struct arena *arena;
    const char *path;
    const char *original; /* or NULL */
    struct bytes as_read; /* what the target held when its edit began, if that is known */
    char *temporary;      /* NULL once committed, and for a draft that is in memory */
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

static void draft_end(void *argument)
{
    struct draft *draft = argument;

    if (draft->temporary)
        unlink(draft->temporary);
    close(draft->fd);
}

/* `type` is the target's, or 0. */
static struct draft *start(struct arena *arena, const char *path, mode_t type, bool durable,
                           struct error *err)
{
    struct draft *draft = arena_alloc(arena, sizeof *draft);
    bool is_special = type && type != S_IFREG && type != S_IFLNK;
    struct statvfs volume;

    *draft = (struct draft){arena, path, .fd = -1, .durable = durable};
    draft_demand(draft, (uid_t)-1, (gid_t)-1, -1);
    draft->temporary = path_join(arena, path_parent(arena, path), ".brine.XXXXXX");
    if (!is_special)
        draft->fd = mkostemp(draft->temporary, O_CLOEXEC);
    /* A file may be writable where its directory is not: under /proc, or mounted on a read-only root. */
    if (is_special || (draft->fd == -1 && type == S_IFREG && errno != ENOSPC && errno != EDQUOT)) {
        draft->is_stream = is_special || (statvfs(path, &volume) == 0 && !volume.f_blocks);
        draft->temporary = NULL;
        draft->fd = memfd_create("draft", MFD_CLOEXEC);
    }
    if (draft->fd == -1) {
        error_format_errno(err, "cannot create a file beside %s", path);
        return NULL;
    }
    arena_defer(arena, draft_end, draft);
    return draft;
}

struct draft *draft_start(struct arena *arena, const char *path, bool durable, struct error *err)
{
    struct stat old;

    if (stat(path, &old) == -1 || S_ISDIR(old.st_mode))
        return draft_start_at(arena, path_resolved(arena, path), durable, err);

    /* A link such as /dev/stdout leads to its pipe only when the kernel follows it. */
    struct draft *draft = start(arena, S_ISREG(old.st_mode) ? path_resolved(arena, path) : path,
                                old.st_mode & S_IFMT, durable, err);

    if (draft)
        draft->keeps_inode = old.st_nlink > 1;
    return draft;
}

struct draft *draft_start_at(struct arena *arena, const char *path, bool durable, struct error *err)
{
    struct stat old;
    mode_t type = lstat(path, &old) == 0 ? old.st_mode & S_IFMT : 0;

    if (!type || type == S_IFREG || type == S_IFLNK)
        return start(arena, path, type, durable, err);
    error_format(err, "cannot replace %s, which is not a regular file", path);
    return NULL;
}

void draft_demand(struct draft *draft, uid_t uid, gid_t gid, int mode)
{
    draft->uid = uid;
    draft->gid = gid;
    draft->mode = mode;
}

void draft_copy_metadata(struct draft *draft, const char *original)
{
    draft->original = original;
}

void draft_keep_inode(struct draft *draft)
{
    draft->keeps_inode = true;
}

bool draft_add(struct draft *draft, struct bytes more, struct error *err)
{
    if (!write_all(draft->fd, more))
        return error_errno(err, "cannot write %s", draft->path);
    draft->size += (off_t)more.len;
    /* The disk works while the rest arrives, which leaves the last fsync little to wait for. */
    if (draft->durable && draft->size - draft->written_back >= WRITE_BACK_BYTES) {
        sync_file_range(draft->fd, draft->written_back, 0, SYNC_FILE_RANGE_WRITE);
        draft->written_back = draft->size;
    }
    return true;
}

static bool set_demanded_owner(const struct draft *draft, int fd)
{
    return (draft->uid == (uid_t)-1 && draft->gid == (gid_t)-1) || fchown(fd, draft->uid, draft->gid) == 0;
}

/* As any program's new file would have it. A directory's default ACL takes the place of the umask. */
static mode_t mode_of_new_file(const struct draft *draft)
{
    const char *directory = path_parent(draft->arena, draft->path);
    mode_t mask = umask(0);
    struct stat probe = {.st_mode = DEFFILEMODE & ~mask};

    umask(mask);

    int fd = getxattr(directory, "system.posix_acl_default", NULL, 0) > 0
                 ? open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
                 : -1;

    if (fd != -1) {
        fstat(fd, &probe);
        close(fd);
    }
    return probe.st_mode & ALLPERMS;
}

/* Those of chattr, as far as the file system has them. */
static void copy_flags(const char *path, int fd)
{
    int old = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    int old_flags;
    int flags;

    if (old == -1)
        return;
    if (ioctl(old, FS_IOC_GETFLAGS, &old_flags) == 0 && old_flags & KEPT_FLAGS &&
        ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= old_flags & KEPT_FLAGS;
        ioctl(fd, FS_IOC_SETFLAGS, &flags);
    }
    close(old);
}

/* In this order, since a change of owner clears the setuid bits and the capabilities. */
static bool set_metadata(const struct draft *draft)
{
    const char *model = draft->original ? draft->original : draft->path;
    struct stat old;

    if (lstat(model, &old) == -1 || !S_ISREG(old.st_mode))
        return set_demanded_owner(draft, draft->fd) &&
               fchmod(draft->fd, draft->mode == -1 ? mode_of_new_file(draft) : (mode_t)draft->mode) == 0;

    /* Only root may give a file away, and that must not stop others from replacing it. */
    bool owned = fchown(draft->fd, draft->uid == (uid_t)-1 ? old.st_uid : draft->uid,
                        draft->gid == (gid_t)-1 ? old.st_gid : draft->gid) == 0;
    mode_t mode = draft->mode == -1 ? old.st_mode & (owned ? ALLPERMS : ACCESSPERMS) : (mode_t)draft->mode;

    copy_flags(model, draft->fd);
    return (owned || set_demanded_owner(draft, draft->fd)) && xattr_copy(draft->arena, model, draft->fd) &&
           fchmod(draft->fd, mode) == 0 &&
           (!draft->original || futimens(draft->fd, (struct timespec[]){old.st_atim, old.st_mtim}) == 0);
}

/* An open file, and what the kernel takes from it at the first write. */
struct target {
    int fd;
    struct stat status;
    struct bytes capability;
};

static bool target_open(struct arena *arena, const char *path, int flags, struct target *target)
{
    for (int tries = 0; tries < READER_TRIES; tries++) {
        target->fd = open(path, flags | O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
        if (target->fd != -1 || errno != ENXIO)
            break;
        poll(NULL, 0, READER_PAUSE_MS);
        errno = ENXIO;
    }
    if (target->fd == -1)
        return false;
    fcntl(target->fd, F_SETFL, flags);
    fstat(target->fd, &target->status);
    target->capability = xattr_read(arena, path_resolved(arena, path), XATTR_CAPABILITY);
    return true;
}

/* `ok` is whether all was written. Sets errno on failure. */
static bool target_close(const struct target *target, bool ok)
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

static bool write_stream(const struct draft *draft, struct error *err)
{
    struct buffer content = {0};
    struct target target;
    bool ok = (lseek(draft->fd, 0, SEEK_SET) == 0 && read_all(draft->fd, &content) &&
               target_open(draft->arena, draft->path, O_TRUNC, &target) &&
               target_close(&target, write_all(target.fd, buffer_bytes(&content)))) ||
              error_errno(err, "cannot write %s", draft->path);

    buffer_free(&content);
    return ok;
}

static bool meet_demands(const struct draft *draft, struct target *target)
{
    if (draft->mode != -1)
        target->status.st_mode = (mode_t)draft->mode;
    return set_demanded_owner(draft, target->fd) &&
           (draft->mode == -1 || fchmod(target->fd, (mode_t)draft->mode) == 0);
}

/* A log may have grown while the edit was made and synced. */
static bool add_growth(struct draft *draft, const struct target *target)
{
    struct stat status;
    struct bytes now;
    struct error unreadable;

    if (!draft->as_read.len || fstat(target->fd, &status) == -1 ||
        (size_t)status.st_size <= draft->as_read.len ||
        !file_read(draft->arena, draft->path, &now, &unreadable) || !bytes_starts_with(now, draft->as_read))
        return true;
    draft->size += (off_t)(now.len - draft->as_read.len);
    return write_all(draft->fd, bytes_from(now, draft->as_read.len));
}

/* So that a full disk leaves the old content whole. */
static bool reserve_room(int fd, off_t size)
{
    return !size || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == EOPNOTSUPP;
}

/* The file is never empty meanwhile, and until it is on the disk the draft beside it is. */
static bool write_over(struct draft *draft, struct target *target, struct error *err)
{
    bool ok = (!draft->durable || fsync(draft->fd) == 0) && add_growth(draft, target) &&
              reserve_room(target->fd, draft->size) && meet_demands(draft, target);
    off_t offset = 0;

    while (ok && offset < draft->size)
        ok = sendfile(target->fd, draft->fd, &offset, (size_t)(draft->size - offset)) > 0;
    if (target_close(target, ok && ftruncate(target->fd, draft->size) == 0))
        return true;
    if (!offset || !draft->temporary)
        return error_errno(err, "cannot write %s", draft->path);
    error_format_errno(err, "cannot finish writing %s, whose new content is in %s", draft->path,
                       draft->temporary);
    draft->temporary = NULL;
    return false;
}

bool draft_commit(struct draft *draft, struct error *err)
{
    struct target target;

    if (draft->is_stream)
        return write_stream(draft, err);
    if (draft->keeps_inode || !draft->temporary) {
        if (target_open(draft->arena, draft->path, O_NOFOLLOW, &target))
            return write_over(draft, &target, err);
        /* A running program, or a file that its owner has made read-only, can still be replaced. */
        if (!draft->temporary || (errno != ENOENT && errno != ETXTBSY && errno != EACCES))
            return error_errno(err, "cannot write %s", draft->path);
    }
    if (!set_metadata(draft) || (draft->durable && fsync(draft->fd) == -1))
        return error_errno(err, "cannot write %s", draft->path);
    if (rename(draft->temporary, draft->path) == 0) {
        draft->temporary = NULL;
        return !draft->durable || sync_parent(draft->path, err);
    }
    /* Nothing can be renamed over a mount point, such as a container's /etc/hosts. */
    if (errno == EBUSY && target_open(draft->arena, draft->path, O_NOFOLLOW, &target))
        return write_over(draft, &target, err);
    return error_errno(err, "cannot write %s", draft->path);
}

bool draft_edit(const char *path, struct bytes old, struct bytes new, struct error *err)
{
    struct arena *scratch = arena_new();
    struct draft *draft = draft_start(scratch, path, true, err);

    if (draft) {
        draft->keeps_inode = true;
        draft->as_read = old;
    }

    bool ok = draft && draft_add(draft, new, err) && draft_commit(draft, err);

    arena_free(scratch);
    return ok;
}

bool draft_write(const char *path, struct bytes content, struct error *err)
{
    return draft_edit(path, (struct bytes){0}, content, err);
}

/* Half a line is taken back, unless another writer has added to it. */
static bool append_whole(const struct target *target, struct bytes more)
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

bool draft_append(const char *path, struct bytes more, struct error *err)
{
    struct arena *scratch = arena_new();
    struct target target;
    bool ok = (target_open(scratch, path, O_APPEND | (file_is_missing(path) ? O_CREAT : 0), &target) &&
               target_close(&target, append_whole(&target, more))) ||
              error_errno(err, "cannot write %s", path);

    arena_free(scratch);
    return ok;
}

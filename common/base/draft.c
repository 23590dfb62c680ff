#include "common/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    WRITE_BACK_BYTES = 8 << 20,
    LONGEST_LABEL = 4096,
};

struct draft {
    const char *path;
    char *temporary; /* NULL once committed */
    int fd;
    bool durable;
    bool keeps_inode;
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

static const char *followed(struct arena *arena, const char *path)
{
    char *real = realpath(path, NULL);

    arena_defer(arena, free, real);
    return real ? real : path;
}

struct draft *draft_start(struct arena *arena, const char *path, bool durable, struct error *err)
{
    return draft_start_at(arena, followed(arena, path), durable, err);
}

void draft_demand(struct draft *draft, uid_t uid, gid_t gid, int mode)
{
    draft->uid = uid;
    draft->gid = gid;
    draft->mode = mode;
}

void draft_keep_inode(struct draft *draft)
{
    draft->keeps_inode = true;
}

struct draft *draft_start_at(struct arena *arena, const char *path, bool durable, struct error *err)
{
    struct draft *draft = arena_alloc(arena, sizeof *draft);
    struct stat old;

    draft->path = path;
    draft->durable = durable;
    draft_demand(draft, (uid_t)-1, (gid_t)-1, -1);
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode)) {
        error_format(err, "cannot replace %s, which is not a regular file", path);
        return NULL;
    }
    draft->temporary = path_join(arena, path_parent(arena, draft->path), ".brine.XXXXXX");
    draft->fd = mkostemp(draft->temporary, O_CLOEXEC);
    if (draft->fd == -1) {
        error_format_errno(err, "cannot create a file beside %s", path);
        return NULL;
    }
    arena_defer(arena, draft_end, draft);
    return draft;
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

/* As far as the file system and this user's rights allow. */
static void take_label(const struct draft *draft, const char *name)
{
    char label[LONGEST_LABEL];
    ssize_t len = lgetxattr(draft->path, name, label, sizeof label);

    if (len > 0)
        fsetxattr(draft->fd, name, label, (size_t)len, 0);
}

/* Returns the mode to go with them. */
static mode_t take_old_attributes(const struct draft *draft, const struct stat *old)
{
    /* Only root may give a file away, and that must not stop others from replacing it. */
    bool owned = fchown(draft->fd, draft->uid == (uid_t)-1 ? old->st_uid : draft->uid,
                        draft->gid == (gid_t)-1 ? old->st_gid : draft->gid) == 0;

    take_label(draft, "security.selinux");
    /* An access list brings the old mode with it, which may be wider than the new one. */
    if (draft->mode == -1 || (mode_t)draft->mode == (old->st_mode & ALLPERMS))
        take_label(draft, "system.posix_acl_access");
    return old->st_mode & (owned ? ALLPERMS : ACCESSPERMS);
}

static bool meet_demands(const struct draft *draft, int fd)
{
    bool names_owner = draft->uid != (uid_t)-1 || draft->gid != (gid_t)-1;

    return (!names_owner || fchown(fd, draft->uid, draft->gid) == 0) &&
           (draft->mode == -1 || fchmod(fd, (mode_t)draft->mode) == 0);
}

static bool take_attributes(const struct draft *draft)
{
    struct stat old;
    mode_t mask = umask(0);
    mode_t mode = DEFFILEMODE & ~mask;

    umask(mask);
    if (lstat(draft->path, &old) == 0 && S_ISREG(old.st_mode))
        mode = take_old_attributes(draft, &old);
    return meet_demands(draft, draft->fd) && (draft->mode != -1 || fchmod(draft->fd, mode) == 0);
}

static bool copy_over(const struct draft *draft, int fd)
{
    /* Room is reserved first, so that a full disk leaves the old content whole. */
    if (draft->size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, draft->size) == -1 && errno != EOPNOTSUPP)
        return false;
    for (off_t offset = 0; offset < draft->size;) {
        if (sendfile(fd, draft->fd, &offset, (size_t)(draft->size - offset)) <= 0)
            return false;
    }
    return ftruncate(fd, draft->size) == 0 && fsync(fd) == 0;
}

static bool write_in_place(const struct draft *draft, struct error *err)
{
    int fd = open(draft->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    bool ok = (fd != -1 && meet_demands(draft, fd) && copy_over(draft, fd)) ||
              error_errno(err, "cannot write %s", draft->path);

    if (fd != -1)
        close(fd);
    return ok;
}

bool draft_commit(struct draft *draft, struct error *err)
{
    if (draft->keeps_inode)
        return write_in_place(draft, err);
    if (!take_attributes(draft) || (draft->durable && fsync(draft->fd) == -1))
        return error_errno(err, "cannot write %s", draft->path);
    /* Nothing can be renamed over a mount point, such as a container's /etc/hosts. */
    if (rename(draft->temporary, draft->path) == -1)
        return errno == EBUSY ? write_in_place(draft, err) : error_errno(err, "cannot write %s", draft->path);
    draft->temporary = NULL;
    return !draft->durable || sync_parent(draft->path, err);
}

bool draft_write(const char *path, struct bytes content, struct error *err)
{
    struct arena *scratch = arena_new();
    struct draft *draft = draft_start(scratch, path, true, err);
    bool ok = draft && draft_add(draft, content, err) && draft_commit(draft, err);

    arena_free(scratch);
    return ok;
}

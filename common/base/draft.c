#include "common/base/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    WRITE_BACK_BYTES = 8 << 20,
};

struct draft {
    const char *path;
    char *temporary; /* NULL once committed */
    int fd;
    bool durable;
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
    struct draft *draft = arena_alloc(arena, sizeof *draft);
    struct stat old;

    draft->path = followed(arena, path);
    draft->durable = durable;
    if (stat(draft->path, &old) == 0 && !S_ISREG(old.st_mode)) {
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

static bool take_attributes(const struct draft *draft)
{
    struct stat old;

    if (stat(draft->path, &old) == 0) {
        /* Only root may give a file away, and that must not stop others from replacing it. */
        bool owned = fchown(draft->fd, old.st_uid, old.st_gid) == 0;

        return fchmod(draft->fd, old.st_mode & (owned ? ALLPERMS : ACCESSPERMS)) == 0;
    }

    mode_t mask = umask(0);

    umask(mask);
    return fchmod(draft->fd, DEFFILEMODE & ~mask) == 0;
}

bool draft_commit(struct draft *draft, struct error *err)
{
    if (!take_attributes(draft) || (draft->durable && fsync(draft->fd) == -1) ||
        rename(draft->temporary, draft->path) == -1)
        return error_errno(err, "cannot write %s", draft->path);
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

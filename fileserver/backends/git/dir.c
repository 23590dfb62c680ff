#include "fileserver/backends/git/dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"

int git_dir_lock(const char *path, struct error *err)
{
    if (!dir_make(path, 0700, err))
        return -1;

    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (lock != -1 && flock(lock, LOCK_EX) == 0)
        return lock;
    error_format_errno(err, "cannot lock %s", path);
    if (lock != -1)
        close(lock);
    return -1;
}

bool git_dir_discard(const struct git_remote *remote, struct arena *arena, const char *path,
                     struct error *err)
{
    const char *aside = git_remote_path(remote, arena, "doomed");

    return dir_remove(aside, err) &&
           (rename(path, aside) == 0 || errno == ENOENT || error_errno(err, "cannot remove %s", path)) &&
           dir_remove(aside, err);
}

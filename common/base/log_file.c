#include "common/base/log_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"

/* For each line: logrotate then needs no signal, and no child inherits a descriptor. */
static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0640);
}

bool log_file_check(const char *path, struct error *err)
{
    int fd = open_file(path);

    if (fd == -1)
        return error_errno(err, "cannot write the log %s", path);
    close(fd);
    return true;
}

static char *backup_path(const char *path, size_t number)
{
    return number ? xasprintf("%s.%zu", path, number) : xstrdup(path);
}

/*
 * PATH.1 becomes PATH.2, and so on up to the first number that is free, or else the last. PATH is then linked
 * as PATH.1.
 */
static bool shift_backups(const char *path, size_t backup_count)
{
    size_t last = 0;
    bool ok = true;

    for (bool taken = true; taken && last < backup_count;) {
        char *backup = backup_path(path, ++last);

        taken = file_exists(backup);
        free(backup);
    }
    for (size_t number = last; ok && number > 0; number--) {
        char *from = backup_path(path, number - 1);
        char *to = backup_path(path, number);

        if (number == 1)
            unlink(to);
        ok = (number == 1 ? link(from, to) : rename(from, to)) == 0;
        free(from);
        free(to);
    }
    return ok;
}

/*
 * The new file is the old one's owner's, who may be a daemon's user while this is root's command. The name is
 * never free, or another writer would make it with the usual mode.
 */
static bool start_anew(const char *path, const struct stat *old, size_t backup_count)
{
    char *temp = xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(temp, O_CLOEXEC);
    bool ok = fd != -1;

    if (ok) {
        fchmod(fd, fchown(fd, old->st_uid, old->st_gid) == 0 ? old->st_mode & ACCESSPERMS : 0640);
        close(fd);
        ok = shift_backups(path, backup_count) && rename(temp, path) == 0;
        if (!ok)
            unlink(temp);
    }
    free(temp);
    return ok;
}

/* Whether `fd` is no longer the file to write to. Its lock lasts until it is closed. */
static bool rotate_if_full(int fd, const char *path, struct log_rotation rotation, size_t more)
{
    struct stat opened;
    struct stat named;

    if (flock(fd, LOCK_EX) == -1 || fstat(fd, &opened) == -1 || !S_ISREG(opened.st_mode))
        return false;
    if (stat(path, &named) == -1 || named.st_ino != opened.st_ino)
        return true; /* another process has rotated it */
    return opened.st_size && (size_t)opened.st_size + more > rotation.max_bytes &&
           start_anew(path, &opened, rotation.backup_count);
}

void log_file_append(const char *path, struct log_rotation rotation, struct bytes line)
{
    int fd = open_file(path);

    while (fd != -1 && rotation.max_bytes && rotation.backup_count &&
           rotate_if_full(fd, path, rotation, line.len)) {
        close(fd);
        fd = open_file(path);
    }
    if (fd == -1)
        return;
    write_all(fd, line);
    close(fd);
}

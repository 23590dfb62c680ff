#include "fileserver/beneath.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/buffer.h"

static bool stays_beneath(struct bytes text)
{
    struct bytes part;

    if (text.len >= PATH_MAX || bytes_has_nul(text) || bytes_starts_with(text, BYTES("/")))
        return false;
    while (text.len) {
        bytes_cut(text, BYTES("/"), &part, &text);
        if (bytes_is(part, ".."))
            return false;
    }
    return true;
}

const char *beneath_name(struct arena *arena, struct bytes text)
{
    struct buffer name = {0};
    struct bytes part;

    if (!stays_beneath(text))
        return NULL;
    while (text.len) {
        bytes_cut(text, BYTES("/"), &part, &text);
        if (part.len && !bytes_is(part, ".")) {
            buffer_repeat(&name, '/', name.len != 0);
            buffer_add(&name, part);
        }
    }
    return buffer_finish(&name, arena).data;
}

static int open_confined(const char *dir, const char *name, struct open_how *how)
{
    int base = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (base == -1)
        return -1;

    int fd = (int)syscall(SYS_openat2, base, *name ? name : ".", how, sizeof *how);
    int reason = errno;

    close(base);
    errno = reason;
    return fd;
}

static int open_trusting(const char *dir, const char *name, const struct open_how *how)
{
    char path[PATH_MAX];

    if (*dir && (size_t)snprintf(path, sizeof path, "%s/%s", dir, name) < sizeof path)
        return open(path, (int)how->flags, (mode_t)how->mode);
    errno = *dir ? ENAMETOOLONG : ENOENT;
    return -1;
}

int beneath_open(const char *dir, const char *name, int flags, enum beneath_links links)
{
    struct open_how how = {
        .flags = (unsigned)flags | O_CLOEXEC | O_NOCTTY,
        .mode = flags & O_CREAT ? 0600 : 0,
        .resolve = RESOLVE_BENEATH,
    };

    if (!stays_beneath(bytes_of(name))) {
        errno = EXDEV;
        return -1;
    }
    return links == LINKS_TRUSTED ? open_trusting(dir, name, &how) : open_confined(dir, name, &how);
}

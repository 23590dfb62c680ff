#include "store/files/beneath.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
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

static int open_at(int folder, const char *name, int flags, enum beneath_links links)
{
    struct open_how how = {
        .flags = (unsigned)flags | O_CLOEXEC | O_NOCTTY,
        .mode = flags & O_CREAT ? 0600 : 0,
        .resolve = RESOLVE_BENEATH,
    };

    if (links == LINKS_TRUSTED)
        return openat(folder, name, (int)how.flags, (mode_t)how.mode);
    return (int)syscall(SYS_openat2, folder, name, &how, sizeof how);
}

int beneath_open(const char *folder, const char *name, int flags, enum beneath_links links)
{
    if (!stays_beneath(bytes_of(name))) {
        errno = EXDEV;
        return -1;
    }

    int base = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (base == -1)
        return -1;

    int fd = open_at(base, *name ? name : ".", flags, links);
    int reason = errno;

    close(base);
    errno = reason;
    return fd;
}

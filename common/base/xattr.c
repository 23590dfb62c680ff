#include "common/base/xattr.h"

#include <endian.h>
#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"

struct bytes xattr_read(struct arena *arena, int fd, const char *name)
{
    ssize_t len = fgetxattr(fd, name, NULL, 0);
    char *data = len == -1 ? NULL : arena_alloc(arena, (size_t)len + 1);

    if (len > 0)
        len = fgetxattr(fd, name, data, (size_t)len);
    return len == -1 ? (struct bytes){0} : (struct bytes){data, (size_t)len};
}

/* Setting an ACL sets the mode too, and the old mode may be wider than the new one. */
static void clear_mode_entries(char *acl, size_t len)
{
    struct posix_acl_xattr_entry entry;

    for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof entry <= len; at += sizeof entry) {
        memcpy(&entry, acl + at, sizeof entry);
        if (le16toh(entry.e_tag) == ACL_MASK || le16toh(entry.e_tag) == ACL_OTHER)
            entry.e_perm = 0;
        memcpy(acl + at, &entry, sizeof entry);
    }
}

bool xattr_copy(struct arena *arena, int from, int fd)
{
    ssize_t len = flistxattr(from, NULL, 0);
    char *names = len > 0 ? arena_alloc(arena, (size_t)len) : NULL;

    /* A new file inherits one from its directory's default. */
    fremovexattr(fd, ACCESS_ACL);
    if (!names)
        return true;
    len = flistxattr(from, names, (size_t)len);
    for (const char *name = names; name - names < len; name += strlen(name) + 1) {
        struct bytes content = xattr_read(arena, from, name);

        /* These two are signatures of the old content. */
        if (!content.data || strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0)
            continue;
        if (strcmp(name, ACCESS_ACL) == 0)
            clear_mode_entries((char *)content.data, content.len);
        if (fsetxattr(fd, name, content.data, content.len, 0) == -1 && errno != EPERM && errno != EACCES &&
            errno != ENOTSUP && errno != EINVAL)
            return false;
    }
    return len != -1;
}

#include "system/file/attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/xattr.h"
#include "common/pattern/regex.h"
#include "common/value/change.h"
#include "system/file/path.h"
#include "system/tool.h"

enum {
    LOCKS = FS_IMMUTABLE_FL | FS_APPEND_FL,
};

/* In lsattr's order. */
static const struct {
    char letter;
    int flag;
} flags[] = {
    {'s', FS_SECRM_FL},     {'u', FS_UNRM_FL},         {'S', FS_SYNC_FL},        {'D', FS_DIRSYNC_FL},
    {'i', FS_IMMUTABLE_FL}, {'a', FS_APPEND_FL},       {'d', FS_NODUMP_FL},      {'A', FS_NOATIME_FL},
    {'c', FS_COMPR_FL},     {'j', FS_JOURNAL_DATA_FL}, {'t', FS_NOTAIL_FL},      {'T', FS_TOPDIR_FL},
    {'e', FS_EXTENT_FL},    {'C', FS_NOCOW_FL},        {'P', FS_PROJINHERIT_FL},
};

static const struct {
    const char *key;
    const char *title;
} context_parts[] = {{"seuser", "User"}, {"serole", "Role"}, {"setype", "Type"}, {"serange", "Range"}};

enum {
    PART_USER,
    PART_ROLE,
    PART_TYPE,
    PART_RANGE
};

/* These three set errno on failure. */
static int open_itself(const char *path)
{
    return location_open_path(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0, &(struct error){0});
}

/* Reads the label if `*label` is NULL, and sets it otherwise. */
static bool access_label(struct arena *arena, const char *path, const char **label)
{
    int fd = open_itself(path);

    if (fd == -1)
        return false;

    bool ok = *label ? fsetxattr(fd, XATTR_SELINUX, *label, strlen(*label) + 1, 0) == 0
                     : (*label = xattr_read(arena, fd, XATTR_SELINUX).data) != NULL;

    close(fd);
    return ok;
}

static bool access_flags(const char *path, unsigned long request, int *set)
{
    int fd = open_itself(path);
    bool ok = fd != -1 && ioctl(fd, request, set) == 0;
    int cause = errno;

    if (fd != -1)
        close(fd);
    errno = cause;
    return ok;
}

bool attributes_check_flags(const char *letters, struct error *err)
{
    for (; *letters; letters++) {
        size_t i = 0;

        while (i < COUNT_OF(flags) && flags[i].letter != *letters)
            i++;
        if (i == COUNT_OF(flags))
            return error_set(err, "attrs holds '%c', which is not among chattr's letters", *letters);
    }
    return true;
}

bool attributes_set_flags(const char *path, const char *letters, bool test, struct value *changes,
                          struct error *err)
{
    char old_letters[COUNT_OF(flags) + 1] = "";
    int old;

    if (!access_flags(path, FS_IOC_GETFLAGS, &old))
        return error_errno(err, "cannot read the attributes of %s", path);

    int new = old;

    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (old & flags[i].flag)
            old_letters[strlen(old_letters)] = flags[i].letter;
        /* Whether a file has extents is the file system's business. */
        if (flags[i].flag != FS_EXTENT_FL)
            new = strchr(letters, flags[i].letter) ? new | flags[i].flag : new & ~flags[i].flag;
    }
    if (new == old)
        return true;
    if (!test && (!access_flags(path, FS_IOC_SETFLAGS, &new) || !access_flags(path, FS_IOC_GETFLAGS, &old)))
        return error_errno(err, "Failed to change attributes of %s to %s", path, letters);
    if (!test && old != new)
        return error_set(err, "Failed to change attributes of %s to %s: its file system ignores some", path,
                         letters);
    map_set(changes, "attrs", change_old_new_text(changes->arena, old_letters, letters));
    return true;
}

int attributes_unlock(const char *path)
{
    int old = 0;

    if (!access_flags(path, FS_IOC_GETFLAGS, &old) || !(old & LOCKS))
        return 0;
    return access_flags(path, FS_IOC_SETFLAGS, &(int){old & ~LOCKS}) ? old & LOCKS : 0;
}

void attributes_relock(const char *path, int locks)
{
    int set;

    if (locks && !(access_flags(path, FS_IOC_GETFLAGS, &set) &&
                   access_flags(path, FS_IOC_SETFLAGS, &(int){set | locks})))
        log_warning("cannot give %s its attributes back: %s", path, strerror(errno));
}

static bool selinux_is_on(void)
{
    return file_exists("/sys/fs/selinux/enforce");
}

/* So that a relabelling does not undo it. */
static bool add_to_policy(struct call *call, const char *path, const struct value *parts)
{
    struct buffer escaped = {0};

    regex_escape(&escaped, bytes_of(path));

    const char *pattern = buffer_finish(&escaped, call->arena).data;
    struct value *words =
        STRLIST(call->arena, "semanage", "fcontext", "--add", "--type", strlist_at(parts, PART_TYPE),
                "--seuser", strlist_at(parts, PART_USER), pattern);

    strlist_add_option(words, "--range", parts->count > PART_RANGE ? strlist_at(parts, PART_RANGE) : NULL);
    if (tool_output(call, &(struct tool){words}))
        return true;
    words->items[2] = value_text(call->arena, "--modify");
    return tool_output(call, &(struct tool){words}) != NULL;
}

bool attributes_set_context(struct call *call, const char *path, const struct value *context, bool test,
                            struct value *changes)
{
    struct arena *arena = call->arena;
    const char *label = NULL;
    struct bytes rest = bytes_of(access_label(arena, path, &label) ? label : "");
    struct value *parts = value_list(arena);
    struct value *old = value_list(arena);
    struct value *new = value_list(arena);

    if (!label)
        return error_set(call->err, "Failed to get selinux attributes: %s has no context", path);
    for (size_t i = 0; i < COUNT_OF(context_parts); i++) {
        const char *wanted = str_of(arena, map_get(context, context_parts[i].key));
        struct bytes part = rest;

        /* A range has colons of its own. */
        if (i != PART_RANGE)
            bytes_cut(rest, BYTES(":"), &part, &rest);
        STRLIST_ADD(parts, wanted ? wanted : part.len ? arena_copy(arena, part) : NULL);
        if (wanted && !bytes_is(part, wanted)) {
            list_append(old, value_printf(arena, "%s: %.*s", context_parts[i].title, BYTES_ARGS(part)));
            list_append(new, value_printf(arena, "%s: %s", context_parts[i].title, wanted));
        }
    }
    if (!new->count)
        return true;
    label = strlist_join(parts, ":");
    if (!test && selinux_is_on() && !add_to_policy(call, path, parts))
        return false;

    int locks = test ? 0 : attributes_unlock(path);
    bool ok = test || access_label(arena, path, &label) ||
              error_errno(call->err, "Failed to set the selinux context of %s to %s", path, label);

    attributes_relock(path, locks);
    if (ok) {
        map_set_text(map_within(changes, "selinux"), "Old", strlist_join(old, " "));
        map_set_text(map_within(changes, "selinux"), "New", strlist_join(new, " "));
    }
    return ok;
}

void attributes_label_new_file(struct call *call, const char *path)
{
    if (selinux_is_on() && tool_exists(call, "restorecon") && !TOOL_OUTPUT(call, "restorecon", path))
        log_warning("%s", call->err->text);
}

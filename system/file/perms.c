#include "system/file/perms.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/print.h"
#include "system/file/path.h"

static uint32_t numeric_id(const struct value *given)
{
    return value_is(given, VALUE_INT) && given->integer >= 0 && given->integer < UINT32_MAX
               ? (uint32_t)given->integer
               : UINT32_MAX;
}

uid_t perms_uid(const struct value *user)
{
    const struct passwd *found = value_cstring(user) ? getpwnam(value_cstring(user)) : NULL;

    return found ? found->pw_uid : numeric_id(user);
}

gid_t perms_gid(const struct value *group)
{
    const struct group *found = value_cstring(group) ? getgrnam(value_cstring(group)) : NULL;

    return found ? found->gr_gid : numeric_id(group);
}

struct value *perms_user_name(struct arena *arena, uid_t uid)
{
    const struct passwd *found = getpwuid(uid);

    return found ? value_text(arena, found->pw_name) : value_int(arena, uid);
}

struct value *perms_group_name(struct arena *arena, gid_t gid)
{
    const struct group *found = getgrgid(gid);

    return found ? value_text(arena, found->gr_name) : value_int(arena, gid);
}

static const struct value *if_named(const struct value *given)
{
    return value_truthy(given) || value_is(given, VALUE_INT) ? given : NULL;
}

bool perms_set_owner(struct perms *perms, const struct value *user, const struct value *group,
                     struct error *err)
{
    *perms = (struct perms){if_named(user), if_named(group), perms_uid(if_named(user)),
                            perms_gid(if_named(group)), perms->mode};

    bool lacks_user = perms->user && perms->uid == (uid_t)-1;

    if (!lacks_user && !(perms->group && perms->gid == (gid_t)-1))
        return true;

    struct buffer name = {0};

    print_str(&name, lacks_user ? user : group);
    error_format(err, "%s %.*s is not available", lacks_user ? "User" : "Group", BYTES_ARGS(name));
    buffer_free(&name);
    return false;
}

void perms_complete_owner(struct arena *arena, struct perms *perms)
{
    if (!perms->user) {
        perms->uid = geteuid();
        perms->user = perms_user_name(arena, perms->uid);
    }

    const struct passwd *user = perms->group ? NULL : getpwuid(perms->uid);

    if (user) {
        perms->gid = user->pw_gid;
        perms->group = perms_group_name(arena, perms->gid);
    }
}

struct perms perms_of(const struct stat *status)
{
    struct perms perms =
        geteuid() == 0 ? (struct perms){.uid = status->st_uid, .gid = status->st_gid} : PERMS_ANY;

    perms.mode = (int)(status->st_mode & ALLPERMS);
    return perms;
}

struct perms perms_for_dir_link(const char *path, struct perms perms)
{
    struct stat target;

    if (perms.user && stat(path, &target) == 0 && target.st_uid != perms.uid) {
        perms.user = NULL;
        perms.uid = (uid_t)-1;
    }
    return perms;
}

struct perms perms_for_link(struct arena *arena, const char *root, const char *path, const struct stat *link,
                            struct perms perms)
{
    struct stat target;

    if (!S_ISLNK(link->st_mode) || !link->st_uid || link->st_uid == perms.uid || perms.uid == (uid_t)-1 ||
        geteuid() != 0 || (perms.uid && !(stat(path, &target) == 0 && target.st_uid == perms.uid)) ||
        (root && path_is_within(path_canonical(arena, path), path_canonical(arena, root))))
        return perms;
    perms.user = NULL;
    perms.uid = link->st_uid;
    return perms;
}

bool perms_read_mode(struct arena *arena, const struct value *given, int *mode, struct error *err)
{
    *mode = -1;
    if (value_is_none(given) || value_is_text(given, ""))
        return true;

    const char *text = value_str(arena, given);
    const char *digits = text + strspn(text, "'\"");
    char *end;

    if (bytes_starts_with(bytes_of(digits), BYTES("0o")))
        digits += strlen("0o");

    long number = strtol(digits, &end, 8);

    if (end == digits || end[strspn(end, "'\"")] || number < 0 || number > ALLPERMS)
        return error_set(err, "The mode %s is not an octal number up to 7777", text);
    *mode = (int)number;
    return true;
}

struct value *perms_mode_text(struct arena *arena, mode_t mode)
{
    return value_printf(arena, "%04o", mode & ALLPERMS);
}

int perms_dir_mode(int file_mode)
{
    if (file_mode == -1)
        return -1;
    return (file_mode & ACCESSPERMS) | (file_mode & S_IRWXU ? S_IXUSR : 0) |
           (file_mode & S_IRWXG ? S_IXGRP : 0) | (file_mode & S_IRWXO ? S_IXOTH : 0);
}

static bool mode_differs(const struct perms *perms, const struct stat *status)
{
    return perms->mode != -1 && !S_ISLNK(status->st_mode) &&
           (mode_t)perms->mode != (status->st_mode & ALLPERMS);
}

struct value *perms_differences(struct arena *arena, const struct perms *perms, const struct stat *status)
{
    struct value *differences = value_map(arena);

    if (perms->user && perms->uid != status->st_uid)
        map_set(differences, "user", perms->user);
    if (perms->group && perms->gid != status->st_gid)
        map_set(differences, "group", perms->group);
    if (mode_differs(perms, status))
        map_set(differences, "mode", perms_mode_text(arena, (mode_t)perms->mode));
    return differences;
}

static bool owner_differs(const struct perms *perms, const struct stat *status)
{
    return (perms->uid != (uid_t)-1 && perms->uid != status->st_uid) ||
           (perms->gid != (gid_t)-1 && perms->gid != status->st_gid);
}

static bool enforce(int fd, const char *path, const struct perms *perms, struct error *err)
{
    struct stat status;

    if (fstat(fd, &status) == -1)
        return error_errno(err, "cannot look at %s", path);

    /* A change of owner clears these two bits. Unasked, another user's program must not gain rights by it. */
    bool restores_bits = owner_differs(perms, &status) && status.st_mode & (S_ISUID | S_ISGID) &&
                         (perms->mode != -1 || status.st_uid == geteuid());
    mode_t mode = perms->mode == -1 ? status.st_mode & ALLPERMS : (mode_t)perms->mode;

    if (owner_differs(perms, &status) && fchownat(fd, "", perms->uid, perms->gid, AT_EMPTY_PATH) == -1)
        return error_errno(err, "Failed to change the owner of %s", path);
    if ((restores_bits || mode_differs(perms, &status)) && !file_set_mode(fd, mode))
        return error_errno(err, "Failed to change the mode of %s to %04o", path, mode);
    return true;
}

static bool open_and_enforce(const struct location *at, int flags, const char *path,
                             const struct perms *perms, struct error *err)
{
    int fd = location_open(at, O_PATH | flags, 0, err);

    if (fd == -1)
        return error_prefix(err, "cannot change %s", path);

    bool ok = enforce(fd, path, perms, err);

    close(fd);
    return ok;
}

bool perms_enforce_at(const struct location *at, const char *path, const struct perms *perms,
                      struct error *err)
{
    return (at->status.st_mode && !owner_differs(perms, &at->status) && !mode_differs(perms, &at->status)) ||
           open_and_enforce(at, 0, path, perms, err);
}

bool perms_enforce(const char *path, const struct perms *perms, bool follows, struct error *err)
{
    struct location at;

    if (!location_find(&at, path, follows, err))
        return error_prefix(err, "cannot change %s", path);

    bool ok = perms_enforce_at(&at, path, perms, err);

    location_close(&at);
    return ok;
}

static bool make_dir(const char *path, const struct perms *perms, struct error *err)
{
    struct location at;

    if (!location_find(&at, path, false, err))
        return error_prefix(err, "Failed to create directory %s", path);

    bool ok = mkdirat(at.dir, at.name, perms->mode == -1 ? ACCESSPERMS : (mode_t)perms->mode & S_IRWXU) == 0
                  ? open_and_enforce(&at, O_DIRECTORY, path, perms, err)
                  : (errno == EEXIST && dir_exists(path)) ||
                        error_errno(err, "Failed to create directory %s", path);

    location_close(&at);
    return ok;
}

bool perms_make_dirs(struct arena *arena, const char *path, const struct perms *perms, struct error *err)
{
    if (dir_exists(path))
        return location_check(path, err);
    if (file_is_missing(path) && strcmp(path, ".") != 0 &&
        !perms_make_dirs(arena, path_parent(arena, path), perms, err))
        return false;
    return make_dir(path, perms, err);
}

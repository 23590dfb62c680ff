#include "system/ssh_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "system/file/backup.h"

/* The way to one file. */
struct file_access {
    struct arena *arena;
    const char *path;
    uid_t uid;
    gid_t gid;
    const char *home; /* NULL if the file lies outside it */
    bool as_user;
};

const char *ssh_file_path(struct call *call, const char *path, const struct passwd *user)
{
    struct buffer out = {0};
    bool ok = true;

    for (const char *at = path; ok && *at; at++) {
        if (*at != '%' || *++at == '%')
            buffer_add_char(&out, *at);
        else if (*at == 'u' || *at == 'h')
            buffer_add_text(&out, *at == 'u' ? user->pw_name : user->pw_dir);
        else if (*at == 'U')
            buffer_printf(&out, "%u", user->pw_uid);
        else
            ok = error_set(call->err, "AuthorizedKeysFile path: unknown token %%%.1s in %s", at, path);
    }
    path = buffer_finish(&out, call->arena).data;
    if (!ok)
        return NULL;
    return *path == '/' ? path : path_join(call->arena, user->pw_dir, path);
}

static bool lies_in(const char *path, const char *dir)
{
    size_t length = strlen(dir) - str_ends(dir, "/");

    return length && strncmp(path, dir, length) == 0 && path[length] == '/';
}

/* Whether the file, if it is there, and the nearest directory that is there, are both the user's. */
static bool is_users_own(const struct file_access *access)
{
    const char *dir = path_parent(access->arena, access->path);
    struct stat status;

    if (lstat(access->path, &status) == 0 && status.st_uid != access->uid)
        return false;
    for (; stat(dir, &status) == -1; dir = path_parent(access->arena, dir)) {
        if (strlen(dir) == 1)
            return false;
    }
    return status.st_uid == access->uid;
}

static void access_begin(struct file_access *access, const struct passwd *user)
{
    if (!user)
        return;
    access->uid = user->pw_uid;
    access->gid = user->pw_gid;
    access->home =
        lies_in(access->path, user->pw_dir) ? arena_copy(access->arena, bytes_of(user->pw_dir)) : NULL;
    access->as_user = is_users_own(access);
    if (access->as_user) {
        setfsgid(access->gid);
        setfsuid(access->uid);
    }
}

static void access_end(void)
{
    setfsuid(geteuid());
    setfsgid(getegid());
}

/* Outside the home, as in /etc/ssh/keys/%u, what is made is root's, and every user's sshd can read it. */
static bool makes_private(const struct file_access *access)
{
    return access->home || (access->as_user && access->uid != 0);
}

static bool make_dir(void *argument, int dir, const char *name)
{
    const struct file_access *access = argument;

    if (mkdirat(dir, name, S_IRWXU) == -1)
        return false;

    int made = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (made == -1)
        return false;

    bool ok = makes_private(access) ? fchown(made, access->uid, access->gid) == 0 : fchmod(made, 0755) == 0;

    close(made);
    return ok;
}

static bool read_keys(const struct file_access *access, struct bytes *content, struct error *err)
{
    struct stat status;

    if (stat(access->path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is not a regular file", access->path);
    return file_read_guarded(access->arena, access->path, content, err) || err->code == ENOENT;
}

struct line_file *ssh_file_load(struct call *call, const char *user, const char *path)
{
    const struct passwd *account = user ? getpwnam(user) : NULL;
    struct file_access access = {call->arena, account ? ssh_file_path(call, path, account) : path};
    struct bytes text = BYTES("");

    if (user && !account)
        error_format(call->err, "User '%s' does not exist", user);
    if ((user && !account) || !access.path)
        return NULL;
    access_begin(&access, account);

    bool ok = read_keys(&access, &text, call->err);

    access_end();
    return ok ? line_file_parse(call->arena, access.path, text) : NULL;
}

static bool write_keys(struct file_access *access, struct bytes content, struct error *err)
{
    struct location_rules rules = {AT_FDCWD, true, .make_dir = make_dir, .argument = access};
    struct location at;

    if (!location_find_by(&at, access->path, &rules, err))
        return error_prefix(err, "cannot reach %s", access->path);

    struct arena *scratch = arena_new();
    struct atomic_file *temp = atomic_file_start_in(scratch, &at, access->path, true, err);

    if (temp && !at.status.st_mode && makes_private(access))
        atomic_file_demand(temp, access->uid, access->gid, 0600);
    else if (temp && !at.status.st_mode)
        atomic_file_demand(temp, (uid_t)-1, (gid_t)-1, 0644);

    bool ok = temp && atomic_file_add(temp, content, err) && atomic_file_commit(temp, err);

    arena_free(scratch);
    return ok;
}

bool ssh_file_save(struct call *call, const char *user, const struct line_file *file)
{
    struct file_access access = {call->arena, file->path};
    struct bytes content;

    if (!line_file_changed(file))
        return true;
    if (!line_file_render(file, &content, call->err) || !backup_before_change(call, file->path))
        return false;
    access_begin(&access, user ? getpwnam(user) : NULL);

    bool ok = (!access.home || !file_is_missing(access.home) ||
               error_set(call->err, "the home of %s, %s, does not exist", user, access.home)) &&
              write_keys(&access, content, call->err);

    access_end();
    return ok;
}

/* Debian's sshd allows a group-writable file if the user is alone in the group, so that is not reported. */
const char *ssh_file_fault(struct arena *arena, const char *user, const char *path)
{
    const struct passwd *account = getpwnam(user);
    struct stat status;

    for (const char *at = path; account && strlen(at) > 1 && stat(at, &status) == 0;
         at = path_parent(arena, at)) {
        mode_t needed = at == path ? S_IRGRP | S_IROTH : S_IXGRP | S_IXOTH;

        if (status.st_uid != 0 && status.st_uid != account->pw_uid)
            return arena_printf(arena, "%s belongs neither to %s nor to root", at, user);
        if (status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid != account->pw_gid))
            return arena_printf(arena, "others may write to %s", at);
        if (status.st_uid != account->pw_uid && !(status.st_mode & needed))
            return arena_printf(arena, "%s may not read %s", user, at);
        if (str_is(at, account->pw_dir))
            break;
    }
    return NULL;
}

#include "modules/exec/admin/ssh_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "common/base/draft.h"
#include "common/base/file.h"

enum {
    MOST_LINKS = 40,
};

/* The way to one file. */
struct access {
    struct arena *arena;
    const char *path;
    uid_t uid;
    gid_t gid;
    const char *home; /* NULL if the file lies outside it */
    bool as_user;
    bool creates;     /* missing directories */
    int dir;          /* where the walk has come to */
    const char *name; /* the file's, in `dir` */
};

static const char *expanded(struct call *call, const char *path, const struct passwd *user)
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
static bool is_users_own(const struct access *access)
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

static void access_begin(struct access *access, const struct passwd *user)
{
    access->dir = -1;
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

static void move_to(struct access *access, int dir)
{
    if (access->dir != -1)
        close(access->dir);
    access->dir = dir;
}

static void access_end(struct access *access)
{
    move_to(access, -1);
    setfsuid(geteuid());
    setfsgid(getegid());
}

/* Outside the home, as in /etc/ssh/keys/%u, what is made is root's, and every user's sshd can read it. */
static bool makes_private(const struct access *access)
{
    return access->home || (access->as_user && access->uid != 0);
}

static bool make_dir(const struct access *access, const char *name)
{
    if (mkdirat(access->dir, name, S_IRWXU) == -1)
        return false;

    int made = openat(access->dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (made == -1)
        return false;

    bool ok = makes_private(access) ? fchown(made, access->uid, access->gid) == 0 : fchmod(made, 0755) == 0;

    close(made);
    return ok;
}

/* Puts what the link `fd` leads to before the `rest` of the path. */
static bool follow(struct access *access, int fd, struct value *rest)
{
    char target[PATH_MAX] = "";

    if (readlinkat(fd, "", target, sizeof target - 1) == -1)
        return false;

    const struct value *parts = words_split_at(access->arena, target, "/");

    for (size_t i = 0; i < parts->count; i++)
        list_insert(rest, i, parts->items[i]);
    if (*target == '/')
        move_to(access, open("/", O_PATH | O_CLOEXEC));
    return true;
}

/* Opens one directory after another, so that none can be exchanged once it has been looked at. */
static bool walk(struct access *access, struct error *err)
{
    struct value *rest = words_split_at(access->arena, access->path, "/");
    int links = 0;

    move_to(access, open("/", O_PATH | O_CLOEXEC));
    for (access->name = "."; rest->count;) {
        const char *name = word_at(rest, 0);
        int fd = openat(access->dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status = {0};

        list_remove(rest, 0);
        if (fd == -1 && errno == ENOENT && rest->count && access->creates && make_dir(access, name))
            fd = openat(access->dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fd == -1 ? rest->count || errno != ENOENT : fstat(fd, &status) == -1)
            return error_errno(err, "cannot reach %s", access->path);
        if (!S_ISLNK(status.st_mode) && rest->count) {
            move_to(access, fd);
            continue;
        }

        bool is_trusted = access->as_user || status.st_uid == 0 || status.st_uid == geteuid();
        bool ok =
            !S_ISLNK(status.st_mode) || (is_trusted && ++links < MOST_LINKS && follow(access, fd, rest));

        if (fd != -1)
            close(fd);
        if (!ok)
            return error_set(err, "the link %s, on the way to %s, %s", name, access->path,
                             is_trusted ? "cannot be followed" : "is not root's");
        if (!S_ISLNK(status.st_mode))
            access->name = name;
    }
    return true;
}

static bool read_there(const struct access *access, struct buffer *content, struct error *err)
{
    int fd = openat(access->dir, access->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;

    if (fd == -1)
        return error_errno(err, "cannot read %s", access->path);

    bool ok = fstat(fd, &status) == 0 && !S_ISREG(status.st_mode)
                  ? error_set(err, "%s is not a regular file", access->path)
                  : read_all(fd, content) || error_errno(err, "cannot read %s", access->path);

    close(fd);
    return ok;
}

struct sheet *ssh_file_load(struct call *call, const char *user, const char *path)
{
    const struct passwd *account = user ? getpwnam(user) : NULL;
    struct access access = {call->arena, account ? expanded(call, path, account) : path};
    struct buffer content = {0};

    if (user && !account)
        error_format(call->err, "User '%s' does not exist", user);
    if ((user && !account) || !access.path)
        return NULL;
    access_begin(&access, account);

    bool ok =
        (walk(&access, call->err) && read_there(&access, &content, call->err)) || call->err->code == ENOENT;
    struct bytes text = buffer_finish(&content, call->arena);

    access_end(&access);
    return ok ? sheet_parse(call->arena, access.path, text) : NULL;
}

/* In the current directory. Root follows no link, and writes through no hard link, that the user can plant.
 */
static bool write_here(const struct access *access, struct bytes content, struct error *err)
{
    struct arena *scratch = arena_new();
    const char *path = path_join(scratch, ".", access->name);
    struct stat dir;
    bool is_safe = access->as_user || (stat(".", &dir) == 0 && dir.st_uid == 0 && !(dir.st_mode & 022));
    struct draft *draft = (is_safe ? draft_start : draft_start_at)(scratch, path, true, err);

    if (draft && file_is_missing(path) && makes_private(access))
        draft_demand(draft, access->uid, access->gid, 0600);
    else if (draft && file_is_missing(path))
        draft_demand(draft, (uid_t)-1, (gid_t)-1, 0644);

    bool ok = draft && draft_add(draft, content, err) && draft_commit(draft, err);

    arena_free(scratch);
    return ok || error_prefix(err, "%s", access->path);
}

bool ssh_file_save(struct call *call, const char *user, const struct sheet *file)
{
    struct access access = {call->arena, file->path, .creates = true};
    struct bytes content;

    if (!sheet_changed(file))
        return true;

    int back = open(".", O_PATH | O_CLOEXEC);

    access_begin(&access, user ? getpwnam(user) : NULL);

    bool ok = sheet_render(file, &content, call->err) &&
              (!access.home || !file_is_missing(access.home) ||
               error_set(call->err, "the home of %s, %s, does not exist", user, access.home)) &&
              walk(&access, call->err) &&
              (fchdir(access.dir) == 0 || error_errno(call->err, "cannot reach %s", file->path)) &&
              write_here(&access, content, call->err);

    access_end(&access);
    if (back != -1) {
        ok = (fchdir(back) == 0 || error_errno(call->err, "cannot return to the working directory")) && ok;
        close(back);
    }
    return ok;
}

/* Debian's sshd bears with a group that may write if the user is alone in it, so that is not judged. */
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

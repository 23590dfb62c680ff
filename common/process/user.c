#include "common/process/user.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/process/process.h"

bool user_become_in_group(const char *name, const char *group, struct error *err)
{
    const struct passwd *user = getpwnam(name);

    if (!user)
        return error_set(err, "there is no user '%s'", name);

    uid_t uid = user->pw_uid;
    gid_t own_gid = user->pw_gid;
    const struct group *other = group ? getgrnam(group) : NULL;

    if (group && !other)
        return error_set(err, "there is no group '%s'", group);

    gid_t gid = other ? other->gr_gid : own_gid;

    if (getuid() == uid && geteuid() == uid && (!group || getegid() == gid))
        return true;
    if (initgroups(name, own_gid) == -1)
        return error_errno(err, "cannot take the groups of user '%s'", name);
    if (setresgid(gid, gid, gid) == -1)
        return error_errno(err, "cannot take the gid %u for user '%s'", gid, name);
    if (setresuid(uid, uid, uid) == -1)
        return error_errno(err, "cannot become user '%s'", name);
    process_forbid_core_dump();
    return true;
}

bool user_become(const char *name, struct error *err)
{
    return user_become_in_group(name, NULL, err);
}

bool user_borrow(struct arena *arena, const char *name, struct former_user *former, struct error *err)
{
    const struct passwd *user = getpwnam(name);
    int count = getgroups(0, NULL);

    if (!user)
        return error_set(err, "there is no user '%s'", name);

    uid_t uid = user->pw_uid;
    gid_t gid = user->pw_gid;

    *former =
        (struct former_user){geteuid(), getegid(), arena_array(arena, (size_t)count + 1, sizeof(gid_t)), -1};
    if (uid == former->uid)
        return true;
    if (getgroups(count, former->groups) != count || initgroups(name, gid) == -1)
        return error_errno(err, "cannot take the groups of user '%s'", name);
    former->group_count = count;
    if (setegid(gid) == 0 && seteuid(uid) == 0) {
        process_forbid_core_dump();
        return true;
    }
    error_format_errno(err, "cannot become user '%s'", name);
    user_give_back(former);
    return false;
}

void user_give_back(const struct former_user *former)
{
    /* To go on as someone else would be worse than to stop. */
    if (former->group_count != -1 && (seteuid(former->uid) == -1 || setegid(former->gid) == -1 ||
                                      setgroups((size_t)former->group_count, former->groups) == -1))
        abort();
    process_forbid_core_dump();
}

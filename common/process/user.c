#include "common/process/user.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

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
    return true;
}

bool user_become(const char *name, struct error *err)
{
    return user_become_in_group(name, NULL, err);
}

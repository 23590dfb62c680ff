/* Changing user: for good, or for file access alone. */
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/error.h"

/* Takes the user's groups, gid and uid, for good. It does nothing for the user that it already is. */
bool user_become(const char *name, struct error *err);
/* The same, with `group` in place of the user's own gid unless it is NULL. */
bool user_become_in_group(const char *name, const char *group, struct error *err);

struct former_user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count; /* -1 if nothing was changed */
};

/* Takes the user's rights to files, until user_give_back. */
bool user_borrow(struct arena *arena, const char *name, struct former_user *former, struct error *err);
void user_give_back(const struct former_user *former);

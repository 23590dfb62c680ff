/* The owner, group and mode that are wanted for a file. */
#pragma once

#include <sys/stat.h>

#include "common/base/location.h"
#include "common/value/value.h"

struct perms {
    const struct value *user; /* as it was written; NULL for any */
    const struct value *group;
    uid_t uid; /* -1 for any, and for a name that does not exist */
    gid_t gid;
    int mode; /* -1 for any */
};

#define PERMS_ANY ((struct perms){.uid = (uid_t)-1, .gid = (gid_t)-1, .mode = -1})

/* Each is a name or a number; -1 if there is no such name. */
uid_t perms_uid(const struct value *user);
gid_t perms_gid(const struct value *group);
/* The name, or else the number. */
NEVER_NULL struct value *perms_user_name(struct arena *arena, uid_t uid);
NEVER_NULL struct value *perms_group_name(struct arena *arena, gid_t gid);

/* Either may be NULL or None. Both are set, even if it fails because one does not exist. */
bool perms_set_owner(struct perms *perms, const struct value *user, const struct value *group,
                     struct error *err);
/* Without a user, this process's; without a group, the user's own. */
void perms_complete_owner(struct arena *arena, struct perms *perms);
/* The mode of a file, and its owner if this process may change owners. */
struct perms perms_of(const struct stat *status);
/*
 * For a link that stands for a directory. It is not given to a user who does not own that directory, since
 * it would then count as planted.
 */
struct perms perms_for_dir_link(const char *path, struct perms perms);
/*
 * For the link `path`, in the tree `root` or NULL. Another user's link that leads out of the tree keeps its
 * owner, if under the new owner it would be followed.
 */
struct perms perms_for_link(struct arena *arena, const char *root, const char *path, const struct stat *link,
                            struct perms perms);
/* From 644, '0644' or '0o644'. NULL and None give -1. */
bool perms_read_mode(struct arena *arena, const struct value *given, int *mode, struct error *err);
/* As '0644'. */
NEVER_NULL struct value *perms_mode_text(struct arena *arena, mode_t mode);
/* The mode for the directories that lead to a file: whoever has any right to it may enter them. */
int perms_dir_mode(int file_mode);

/* A map of what differs: user, group and mode. A symbolic link has no mode. */
NEVER_NULL struct value *perms_differences(struct arena *arena, const struct perms *perms,
                                           const struct stat *status);
/* Changes what differs. Unless it `follows`, a link's target is never touched. */
bool perms_enforce(const char *path, const struct perms *perms, bool follows, struct error *err);
bool perms_enforce_at(const struct location *at, const char *path, const struct perms *perms,
                      struct error *err);
/* Makes a directory and its missing parents, each with `perms`. Existing directories are left as they are. */
bool perms_make_dirs(struct arena *arena, const char *path, const struct perms *perms, struct error *err);

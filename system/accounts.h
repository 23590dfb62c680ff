/* Users, groups and passwords: read from the system's databases, and changed with shadow's programs. */
#pragma once

#include "system/tool.h"

/* The parts of a user's comment, by Salt's names. */
#define GECOS_FIELDS "fullname", "roomnumber", "workphone", "homephone", "other"

/*
 * Each returns an empty map for a name that does not exist. If the call has an argument `root`, every
 * function here uses the files beneath it; with `local`, the files in /etc, without a directory service.
 */
NEVER_NULL struct value *account_of_user(const struct call *call, const char *name);
NEVER_NULL struct value *account_of_group(const struct call *call, const char *name);
NEVER_NULL struct value *account_of_shadow(const struct call *call, const char *name);
NEVER_NULL struct value *account_user_names(const struct call *call);
NEVER_NULL struct value *account_group_names(const struct call *call);

/* Whether the call's arguments can be written to passwd, shadow and group. */
bool account_check(struct call *call);
/* The comment of `user`, which may be NULL, with the GECOS_FIELDS that `wanted` has. */
const char *account_gecos(struct call *call, const struct value *user, const struct value *wanted);
/* The hash goes through a pipe, so that no process list shows it. */
bool account_set_hash(struct call *call, const char *name, const char *hash);
/* Runs `words` with the name after them. */
bool account_change(struct call *call, struct value *words, const char *name);

/* Each reads the arguments of its state, which the execution function has too. */
bool account_add_user(struct call *call, const struct value *groups);
bool account_add_group(struct call *call);
bool account_delete_user(struct call *call, bool with_home);
bool account_delete_group(struct call *call);
/* One by one, since gpasswd refuses a whole list that has a member whose account is gone. */
bool account_set_members(struct call *call, const char *group, const struct value *members);

/* clang-format off */
#define NEW_USER_PARAMS                             \
    REQUIRED("name", PARAM_CSTRING),                \
    OPTIONAL("uid", PARAM_INT, "None"),             \
    OPTIONAL("gid", PARAM_ANY, "None"),             \
    OPTIONAL("groups", PARAM_ANY, "None"),          \
    OPTIONAL("home", PARAM_CSTRING, "None"),        \
    OPTIONAL("shell", PARAM_CSTRING, "None"),       \
    OPTIONAL("unique", PARAM_BOOL, "True"),         \
    OPTIONAL("system", PARAM_BOOL, "False"),        \
    OPTIONAL("fullname", PARAM_CSTRING, "None"),    \
    OPTIONAL("roomnumber", PARAM_CSTRING, "None"),  \
    OPTIONAL("workphone", PARAM_CSTRING, "None"),   \
    OPTIONAL("homephone", PARAM_CSTRING, "None"),   \
    OPTIONAL("other", PARAM_CSTRING, "None"),       \
    OPTIONAL("createhome", PARAM_BOOL, "True"),     \
    OPTIONAL("nologinit", PARAM_BOOL, "False"),     \
    OPTIONAL("usergroup", PARAM_ANY, "None"),       \
    OPTIONAL("local", PARAM_BOOL, "False")

#define NEW_GROUP_PARAMS                            \
    REQUIRED("name", PARAM_CSTRING),                \
    OPTIONAL("gid", PARAM_INT, "None"),             \
    OPTIONAL("system", PARAM_BOOL, "False"),        \
    OPTIONAL("non_unique", PARAM_BOOL, "False"),    \
    OPTIONAL("local", PARAM_BOOL, "False")
/* clang-format on */

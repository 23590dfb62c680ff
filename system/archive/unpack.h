/* Listing an archive, and extracting it. */
#pragma once

#include "common/registry/call.h"
#include "system/archive/options.h"

struct unpack_job {
    struct archive_file file;
    struct unpack_options options;
    /* unpack_list fills the rest. */
    struct archive_member *members; /* as the options select and rename them */
    size_t count;
    size_t capacity;
    size_t left_out;
    bool is_encrypted;
};

bool unpack_list(struct call *call, struct unpack_job *job);
void unpack_add_member(struct arena *arena, struct unpack_job *job, const struct archive_member *member);
NEVER_NULL struct value *unpack_names(struct arena *arena, const struct unpack_job *job);
/* Cuts the list as the argument trim_output says: True, or a number. NULL for anything else. */
struct value *unpack_trim(struct value *names, const struct value *trim_output, bool says_so,
                          struct error *err);
/* Salt's summary of the members: dirs, files, links, and top_level_ before each of those. */
NEVER_NULL struct value *unpack_summary(struct arena *arena, const struct unpack_job *job);

/* Refuses a member that would lie outside the destination, and an encrypted archive without a password. */
bool unpack_check(struct arena *arena, const struct unpack_job *job, struct error *err);
/* Refuses a planted link on the way to any member, unless it is among the `removals`, which may be NULL. */
bool unpack_check_destination(struct arena *arena, const struct unpack_job *job, const char *dir,
                              const struct value *removals, struct error *err);
/* Under backup_mode, keeps the files that members will replace. */
bool unpack_back_up(struct call *call, const struct unpack_job *job, const char *dir);
/* Reads all content and writes none, to learn of damage or a wrong password before anything is deleted. */
bool unpack_check_content(const struct unpack_job *job, struct error *err);

struct unpack_owner {
    uid_t uid; /* in place of the archive's, unless it is -1 */
    gid_t gid;
    bool made_difference;
};

/* After unpack_check, into a directory that exists. The real programs leave the owner to the caller. */
bool unpack_extract(struct call *call, const struct unpack_job *job, const char *dir,
                    struct unpack_owner *owner);

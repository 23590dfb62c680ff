/* The hash of the archive that a state last extracted, for source_hash_update and skip_files_list_verify. */
#pragma once

#include "system/file/origin.h"

enum record_state {
    RECORD_MISSING,
    RECORD_SAME,
    RECORD_OTHER,
};

/* The origin has a hash. `path` is the archive on this machine, or NULL if it has not been fetched. */
enum record_state record_compare(struct call *call, const char *dir, const struct origin *origin,
                                 const char *path);
bool record_keep(struct call *call, const char *dir, const struct origin *origin);

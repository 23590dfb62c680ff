/* The hash of the archive that a state last extracted, for source_hash_update and skip_files_list_verify. */
#pragma once

#include "system/file/file_source.h"

enum record_state {
    RECORD_MISSING,
    RECORD_SAME,
    RECORD_OTHER,
};

/* The source has a hash. `path` is the archive on this machine, or NULL if it has not been fetched. */
enum record_state record_compare(struct call *call, const char *dir, const struct file_source *file_source,
                                 const char *path);
bool record_keep(struct call *call, const char *dir, const struct file_source *file_source);

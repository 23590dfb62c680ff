/* The hash of the archive that a state last extracted, for source_hash_update and skip_files_list_verify. */
#pragma once

#include "system/file/file_source.h"

enum hash_record_state {
    RECORD_MISSING,
    RECORD_SAME,
    RECORD_OTHER,
};

/* The source has a hash. `path` is the archive on this machine, or NULL if it has not been fetched. */
enum hash_record_state hash_record_compare(struct call *call, const char *dir,
                                           const struct file_source *source, const char *path);
bool hash_record_save(struct call *call, const char *dir, const struct file_source *source);

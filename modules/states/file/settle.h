/* Bringing one file to the content and permissions that a state wants. */
#pragma once

#include "modules/states/file/common.h"

/* With neither `text` nor `origin`, an existing file keeps its content. */
struct wanted_file {
    const char *path;
    struct perms perms;
    int folder_mode; /* for the folders that lead to it, or -1 */
    const struct value *text;
    const struct origin *origin;
    bool makes_folders;
    bool keeps_content;
    bool replaces_link;
    bool backs_up;
    bool diffs_new_file;
    const char *check_cmd;
    const char *tmp_dir;
    const char *tmp_ext;
};

/* Returns the changes, which in a dry run are not made. */
struct value *settle_file(struct call *call, const struct wanted_file *wanted);
/* The same, as a state's result. */
struct value *settle_file_as_state(struct call *call, const struct wanted_file *wanted);

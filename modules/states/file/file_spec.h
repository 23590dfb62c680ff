/* The content and permissions that a state wants for one file, read from its arguments. */
#pragma once

#include "modules/states/file/common.h"
#include "system/file/diff_ignore.h"

/* With neither `text` nor `source`, an existing file keeps its content. */
struct file_spec {
    const char *path;
    struct perms perms;
    int dir_mode; /* for the directories that lead to it, or -1 */
    const struct value *text;
    const struct file_source *source;
    const char *flags;           /* chattr's letters, or NULL */
    const struct value *context; /* SELinux's, as a map; or NULL */
    bool makes_dirs;
    bool keeps_content;
    bool keeps_inode; /* as an edit does */
    bool replaces_link;
    bool diffs_new_file;
    bool drops_source;         /* from the cache, afterwards */
    struct diff_ignore ignore; /* what it covers does not count for watch and onchanges */
    const char *check_cmd;
    const char *tmp_dir;
    const char *tmp_ext;
};

#define OWNER OPTIONAL("user", PARAM_ANY, "None"), OPTIONAL("group", PARAM_ANY, "None")
#define ENCODING                                                                                             \
    OPTIONAL("encoding", PARAM_CSTRING, "None"), OPTIONAL("encoding_errors", PARAM_CSTRING, "'strict'")
/* clang-format off */
#define WHOLE_FILE                                  \
    OWNER,                                          \
    OPTIONAL("mode", PARAM_ANY, "None"),            \
    OPTIONAL("dir_mode", PARAM_ANY, "None"),        \
    OPTIONAL("makedirs", PARAM_BOOL, "False"),      \
    OPTIONAL("create", PARAM_BOOL, "True"),         \
    OPTIONAL("backup", PARAM_ANY, "None"),          \
    OPTIONAL("show_changes", PARAM_BOOL, "True"),   \
    ENCODING,                                       \
    OPTIONAL("check_cmd", PARAM_CSTRING, "None"),   \
    OPTIONAL("tmp_dir", PARAM_CSTRING, "None"),     \
    OPTIONAL("tmp_ext", PARAM_CSTRING, "None")

#define COPIED_FILE                                     \
    OPTIONAL("keep_source", PARAM_BOOL, "True"),        \
    OPTIONAL("replace", PARAM_BOOL, "True"),            \
    OPTIONAL("follow_symlinks", PARAM_BOOL, "True"),    \
    OPTIONAL("new_file_diff", PARAM_BOOL, "False"),     \
    OPTIONAL("selinux", PARAM_MAP, "None"),             \
    DIFF_IGNORE_PARAMS
/* clang-format on */

/*
 * These two need WHOLE_FILE. The first returns the state's result if `create` is off and there is no file;
 * otherwise NULL.
 */
struct value *file_spec_not_created(struct call *call);
bool file_spec_read(struct call *call, struct file_spec *spec);
/* Also reads COPIED_FILE. */
bool file_spec_read_copy(struct call *call, struct file_spec *spec);
/* Sets `source`; under `template`, `text`; and the mode, if the parameter `mode_name` says keep. */
bool file_spec_set_source(struct call *call, struct file_spec *spec,
                          const struct file_source_request *request, const char *mode_name);
/* Puts `text` in the ENCODING, unless it is binary. */
bool file_spec_encode(struct call *call, struct file_spec *spec);

/* What a state wants of one file, as its arguments say. */
#pragma once

#include "modules/states/file/common.h"
#include "system/file/diff_ignore.h"

/* With neither `text` nor `origin`, an existing file keeps its content. */
struct wanted_file {
    const char *path;
    struct perms perms;
    int folder_mode; /* for the folders that lead to it, or -1 */
    const struct value *text;
    const struct origin *origin;
    const char *flags;           /* chattr's letters, or NULL */
    const struct value *context; /* SELinux's, as a map; or NULL */
    bool makes_folders;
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

#define OWNER MAYBE_ANY("user"), MAYBE_ANY("group")
#define ENCODING MAYBE_TEXT("encoding"), OPTIONAL("encoding_errors", PARAM_CSTRING, "'strict'")
#define WHOLE_FILE                                                                                           \
    OWNER, MAYBE_ANY("mode"), MAYBE_ANY("dir_mode"), SWITCH_OFF("makedirs"), SWITCH_ON("create"),            \
        MAYBE_ANY("backup"), SWITCH_ON("show_changes"), ENCODING, MAYBE_TEXT("check_cmd"),                   \
        MAYBE_TEXT("tmp_dir"), MAYBE_TEXT("tmp_ext")
#define COPIED_FILE                                                                                          \
    SWITCH_ON("keep_source"), SWITCH_ON("replace"), SWITCH_ON("follow_symlinks"),                            \
        SWITCH_OFF("new_file_diff"), OPTIONAL("selinux", PARAM_MAP, "None"), DIFF_IGNORE_PARAMS

/* These two need WHOLE_FILE. The first is the state's result if `create` is off and there is no file; or
 * NULL. */
struct value *wanted_not_created(struct call *call);
bool wanted_describe(struct call *call, struct wanted_file *wanted);
/* Adds COPIED_FILE. */
bool wanted_describe_copy(struct call *call, struct wanted_file *wanted);
/* Sets `origin`; under `template`, `text`; and the mode, if the parameter `mode_name` says keep. */
bool wanted_take_source(struct call *call, struct wanted_file *wanted, const struct origin_request *request,
                        const char *mode_name);
/* Puts `text` in the ENCODING, unless it is binary. */
bool wanted_encode(struct call *call, struct wanted_file *wanted);

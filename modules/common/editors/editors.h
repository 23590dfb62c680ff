/* The edits that are both execution functions and states, each with the parameters that it reads. */
#pragma once

#include "system/file/edit.h"

/* clang-format off */
#define EDIT_BACKUP OPTIONAL("backup", PARAM_ANY, "'.bak'")
#define EDIT_SHOW_CHANGES OPTIONAL("show_changes", PARAM_BOOL, "True")
#define EDIT_FLAGS OPTIONAL("flags", PARAM_ANY, "8"), OPTIONAL("bufsize", PARAM_ANY, "1")
#define EDIT_IF_NOT_FOUND                                   \
    OPTIONAL("append_if_not_found", PARAM_BOOL, "False"),   \
    OPTIONAL("prepend_if_not_found", PARAM_BOOL, "False")

#define REPLACE_PARAMS                                      \
    REQUIRED("pattern", PARAM_STRING),                      \
    SECRET("repl", PARAM_ANY, NULL),                        \
    OPTIONAL("count", PARAM_INT, "0"),                      \
    EDIT_FLAGS,                                             \
    EDIT_IF_NOT_FOUND,                                      \
    SECRET("not_found_content", PARAM_STRING, "None"),      \
    EDIT_BACKUP,                                            \
    KEYWORDS_ONLY,                                          \
    EDIT_SHOW_CHANGES,                                      \
    OPTIONAL("ignore_if_missing", PARAM_BOOL, "False"),     \
    OPTIONAL("backslash_literal", PARAM_BOOL, "False"),     \
    OPTIONAL("encoding", PARAM_CSTRING, "None")

#define LINE_EDIT_PARAMS                                    \
    SECRET("content", PARAM_STRING, "None"),                \
    OPTIONAL("match", PARAM_STRING, "None"),                \
    OPTIONAL("mode", PARAM_CSTRING, "None"),                \
    OPTIONAL("location", PARAM_CSTRING, "None"),            \
    OPTIONAL("before", PARAM_STRING, "None"),               \
    OPTIONAL("after", PARAM_STRING, "None"),                \
    EDIT_SHOW_CHANGES,                                      \
    OPTIONAL("backup", PARAM_BOOL, "False"),                \
    OPTIONAL("quiet", PARAM_BOOL, "False"),                 \
    OPTIONAL("indent", PARAM_BOOL, "True")

#define BLOCK_PARAMS(append_newline)                                            \
    OPTIONAL("marker_start", PARAM_STRING, "'#-- start managed zone --'"),      \
    OPTIONAL("marker_end", PARAM_STRING, "'#-- end managed zone --'"),          \
    SECRET("content", PARAM_STRING, "''"),                                      \
    EDIT_IF_NOT_FOUND,                                                          \
    EDIT_BACKUP,                                                                \
    KEYWORDS_ONLY,                                                              \
    EDIT_SHOW_CHANGES,                                                          \
    OPTIONAL("append_newline", PARAM_BOOL, append_newline),                     \
    OPTIONAL("insert_before_match", PARAM_STRING, "None"),                      \
    OPTIONAL("insert_after_match", PARAM_STRING, "None")

#define COMMENT_PARAMS REQUIRED("regex", PARAM_STRING), OPTIONAL("char", PARAM_CSTRING, "'#'")
/* clang-format on */

/* Each gives the edit that the call's arguments describe. */
struct edit replace_edit(struct call *call, const char *path);
struct edit line_edit(struct call *call, const char *path);
struct edit block_edit(struct call *call, const char *path, const struct value *content);
/* Afterwards, `count` is the number of matching lines that needed no change. */
struct edit comment_edit(struct call *call, const char *path, bool comments);

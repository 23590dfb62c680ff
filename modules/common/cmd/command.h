/* Running an operator's command, for every function of the module cmd. */
#pragma once

#include "common/registry/module.h"

/* clang-format off */
/* A function that calls command_run has all of these, and cwd, stdin, python_shell and template. */
#define COMMAND_IDENTITY                                    \
    OPTIONAL("runas", PARAM_CSTRING, "None"),               \
    OPTIONAL("group", PARAM_CSTRING, "None"),               \
    OPTIONAL("shell", PARAM_CSTRING, "None")
#define COMMAND_OPTIONS                                     \
    SECRET("env", PARAM_ANY, "None"),                       \
    KEYWORDS_ONLY,                                          \
    OPTIONAL("clean_env", PARAM_BOOL, "False"),             \
    OPTIONAL("prepend_path", PARAM_CSTRING, "None"),        \
    OPTIONAL("reset_system_locale", PARAM_BOOL, "True"),    \
    OPTIONAL("umask", PARAM_CSTRING, "None"),               \
    OPTIONAL("timeout", PARAM_NUMBER, "None"),              \
    OPTIONAL("bg", PARAM_BOOL, "False"),                    \
    OPTIONAL("stdin_raw_newlines", PARAM_BOOL, "False"),    \
    OPTIONAL("rstrip", PARAM_BOOL, "True"),                 \
    OPTIONAL("hide_output", PARAM_BOOL, "False"),           \
    OPTIONAL("output_loglevel", PARAM_CSTRING, "'debug'"),  \
    OPTIONAL("ignore_retcode", PARAM_BOOL, "False"),        \
    OPTIONAL("success_retcodes", PARAM_ANY, "None"),        \
    OPTIONAL("success_stdout", PARAM_ANY, "None"),          \
    OPTIONAL("success_stderr", PARAM_ANY, "None"),          \
    OPTIONAL("saltenv", PARAM_CSTRING, "None"),             \
    SECRET("password", PARAM_CSTRING, "None"), /* for Windows */ \
    OPTIONAL("output_encoding", PARAM_CSTRING, "None"),     \
    OPTIONAL("use_vt", PARAM_BOOL, "False")
/* clang-format on */

struct cmd_spec {
    const struct value *line; /* text, or a list of words */
    const char *cwd;          /* NULL for the user's home */
    bool through_shell;
    bool merge_output;
    bool background;
};

/* A map of pid, retcode, stdout and stderr. Sets the call's retcode. */
struct value *command_run(struct call *call, const struct cmd_spec *command);

/* The argument `shell`, or else the minion's own. */
const char *command_shell(const struct call *call);

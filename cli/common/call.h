/* The arguments and the user of a command that calls a function. */
#pragma once

#include "cli/common/flags.h"

extern const struct flag argument_flags[];

/* The command's words from `first` on, and with --args-stdin the lines of standard input, as text. */
struct value *call_words(const struct command *command, size_t first);
/* Those words with their types, and the keywords among them gathered at the end. */
struct value *call_arguments(const struct command *command, const struct value *words);
/* The YAML that a flag was given, or NULL. */
struct value *call_flag_value(const struct command *command, const char *name);

/* Run by root, a command becomes the daemon's user, so that it leaves no file that the daemon cannot use. */
void call_become_daemon_user(const struct command *command);

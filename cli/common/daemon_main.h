/* The command line that all daemons share. */
#pragma once

#include "cli/common/flags.h"
#include "supervisor/daemon.h"

extern const struct flag *const daemon_flags[];

int daemon_main(const struct program *program, const struct daemon *daemon, enum role role, int argc,
                char **argv);

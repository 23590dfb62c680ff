/* --help and --version. */
#pragma once

#include "cli/common/flags.h"

void help_print(const struct program *program);
void help_print_version(const struct program *program, bool with_system);

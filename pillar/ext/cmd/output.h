/* Running the command of the external pillars cmd_json and cmd_yaml. */
#pragma once

#include "pillar/ext_pillar.h"

/* The command's standard output, with the minion's id in the place of each %s. */
const struct value *cmd_output(struct compiler *compiler, const struct value *settings, bool through_shell,
                               struct error *err);

/* Accepting or rejecting new keys unasked: autosign_file, autoreject_file and autosign_grains_dir. */
#pragma once

#include "common/config/config.h"

bool autosign_rejects(const struct config *config, const char *id);
/* `grains` is what the minion offered, or NULL. A file in pki_dir/minions_autosign admits its id once. */
bool autosign_accepts(const struct config *config, const char *id, const struct value *grains);

/* The list of syndics: an empty file for each in cachedir/syndics, as Salt keeps them. */
#pragma once

#include "common/config/config.h"

bool syndics_note(const struct config *config, const char *id, struct error *err);
/* The ids of the syndics whose keys are still accepted. */
NEVER_NULL struct value *syndics_list(struct arena *arena, const struct config *config);

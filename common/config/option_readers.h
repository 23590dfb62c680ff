/* Finding which options this machine's templates and Python modules read. */
#pragma once

#include "common/config/config.h"

/* {option: the first file that names it in config.get, `opts` or their kin}. */
NEVER_NULL struct value *config_readers(struct arena *arena, const struct config *config);

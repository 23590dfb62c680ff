/* Which options the templates and Python modules on this machine read. */
#pragma once

#include "common/config/config.h"

/* {option: the first file that names it in config.get, `opts` or their kin}. */
NEVER_NULL struct value *config_readers(struct arena *arena, const struct config *config);

/* Installing and pruning the files that roots_send.h sends. No symbolic link within a root is followed. */
#pragma once

#include "common/config/config.h"

/* Takes {pieces, transfer, prune, has_modes}, and gives the {files, bytes} that are now in place, durably. */
struct value *roots_serve_install(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err);
/* Takes {trees}, and deletes from those what they do not list. */
struct value *roots_serve_prune(struct arena *arena, const struct config *config, const struct value *body,
                                struct error *err);

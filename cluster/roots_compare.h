/* Finding which of the files that roots_send.h offers this member lacks. */
#pragma once

#include "common/config/config.h"

/*
 * Takes {trees}, and gives the [tree, path] of each file whose content, mode or group differs here. A
 * directory whose mode differs comes before them as [tree, path, False], to be closed, and after them with
 * True, to be opened.
 */
struct value *roots_serve_compare(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err);

/* Making a zip file. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/*
 * `sources` are absolute paths, whose names in the archive are relative to `base` if they lie in it. An older
 * file is replaced only by a whole one. Returns those names.
 */
struct value *zip_write(struct arena *arena, const char *path, const struct value *sources, const char *base,
                        struct error *err);

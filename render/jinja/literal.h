/*
 * Strings and numbers as a template writes them. Each reads the one that `text` starts with, `*len` bytes
 * long.
 */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

struct value *literal_number(struct arena *arena, struct bytes text, bool whole_only, size_t *len,
                             struct error *err);
/* A line break between the quotes becomes `newline`. */
struct value *literal_string(struct arena *arena, struct bytes text, struct bytes newline, size_t *len,
                             struct error *err);

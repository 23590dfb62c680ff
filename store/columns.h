/*
 * The type of each column of the database, checked as rows are read, so that no reader has to distrust a
 * row.
 */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/*
 * `value` was unpacked from a blob if `is_packed`. A name that is not in the schema may hold anything, so an
 * expression is checked only if it is named after its column.
 */
bool column_check(const char *name, const struct value *value, bool is_packed, struct error *err);

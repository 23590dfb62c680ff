/* `clean`: removing from a directory what no state of this run manages. */
#pragma once

#include "modules/states/file/file.h"

/*
 * Lists what it removed, or under test=True would. What `exclude_pat` matches stays, and so do the names
 * that are keys of `own`, which may be NULL.
 */
struct value *clean_dir(struct call *call, const char *root, const struct value *own);

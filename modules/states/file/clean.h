/* `clean`: removing from a folder what no state of this run manages. */
#pragma once

#include "modules/states/file/file.h"

/* Spares a path, and the folders that lead to it, for the rest of the run. */
void clean_spare(const struct call *call, const char *path);
/* Lists what it removed, or in a dry run would. What `exclude_pat` matches stays. */
struct value *clean_folder(struct call *call, const char *root);

/* All the files of apt's sources, which are read together and changed together. */
#pragma once

#include "system/pkg/managers/apt/source.h"
#include "system/tool.h"

#define APT_MAIN_LIST "/etc/apt/sources.list"

struct apt_files {
    struct line_file **items;
    size_t count;
};

/* In apt's order. `also` may be NULL, or one more file, which need not exist or be one that apt reads. */
bool apt_files_load(struct call *call, const char *also, struct apt_files *files);
/* NULL if it was not loaded. */
struct line_file *apt_files_find(const struct apt_files *files, const char *path);
/*
 * The entries of all the files. Replace them from the last to the first, so that each is up to date in its
 * turn.
 */
struct apt_sources apt_files_sources(struct arena *arena, const struct apt_files *files);
/* The paths of the files that have been edited. */
NEVER_NULL struct value *apt_files_changed(struct arena *arena, const struct apt_files *files);
/*
 * A file that has lost its last entry is deleted. If apt could read the files before and now cannot, all is
 * undone.
 */
bool apt_files_save(struct call *call, const struct apt_files *files);

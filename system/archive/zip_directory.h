/*
 * Names and modes from a zip file's central directory. libarchive alters both: it recodes a name to the
 * locale and composes its accents, and makes up a group-writable mode for a file from Windows.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

struct zip_entry {
    const char *name; /* UTF-8, with slashes */
    int mode;         /* -1 if it has none */
    uint64_t offset;
};

struct zip_directory {
    struct zip_entry *entries; /* in the order of their data, which is libarchive's */
    size_t count;
};

bool zip_directory_read(struct arena *arena, const char *path, struct zip_directory *directory,
                        struct error *err);

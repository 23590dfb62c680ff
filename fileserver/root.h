/* One directory whose files are served: an entry of file_roots or pillar_roots, or a tree from git. */
#pragma once

#include <sys/stat.h>

#include "fileserver/beneath.h"
#include "fileserver/ignore.h"

/* Only `dir` or `fault` must be set. */
struct root {
    const char *dir;
    const char *inside;     /* the subdirectory that is served; links may still lead to the rest */
    const char *mountpoint; /* put before each name */
    enum beneath_links links;
    bool unlisted_links;
    const struct ignore *ignore;
    const struct config
        /* to notice the loss of what was mounted in it, or linked into it (seen_roots.h); or NULL */
        *config;
    const char *fault; /* why its content cannot be known, so that each read of it fails; or NULL */
    bool is_absent;    /* it was never there, which is no fault */
    bool is_checkout;  /* `dir` may be removed while it is read, and that is a fault */
    struct root *next;
};

/* Whether a call may take long. A request handler's loop must not. */
enum blocking {
    BLOCKING,
    NONBLOCKING,
};

/* A regular file, open for as long as its arena lives. */
struct served_file {
    int fd;
    struct stat status;
    const char *name;
    const char *path;
    const char *backend;
};

/* From the first of the chain of `roots` that has it. For a missing file, err->code is ENOENT. */
bool root_open(const struct root *roots, struct arena *arena, const char *name, struct served_file *file,
               struct error *err);
/* All of the file, with a NUL after it. */
bool root_read(struct arena *arena, const struct served_file *file, struct bytes *content, struct error *err);

enum listing {
    LISTING_FILES,
    LISTING_DIRS,
    LISTING_EMPTY_DIRS,
    LISTING_LINKS, /* a map from each name to its link's target */
};

/* The names that start with `prefix` in the chain of `roots`, sorted. It fails rather than leave one out. */
struct value *root_list(const struct root *roots, struct arena *arena, enum listing kind, const char *prefix,
                        struct error *err);
/* The same, but it fails with E2BIG rather than read more than `most` entries of directories. */
struct value *root_list_at_most(const struct root *roots, struct arena *arena, enum listing kind,
                                const char *prefix, size_t most, struct error *err);
/* Whether any of the chain is there, or has been. */
bool root_any_known(const struct root *roots);

/* Walking, copying, moving and removing a directory tree. */
#pragma once

#include "system/file/perms.h"

struct tree_node {
    const char *path;
    const char *relative; /* to the root; empty for the root */
    const char *name;
    const struct location *at; /* for system calls: no link that is swapped in above can redirect them */
    const struct stat *status;
    int depth;  /* 0 for the root */
    bool prune; /* a visitor sets it to stay out of this directory */
};

/* False ends the walk, with the error filled. */
typedef bool tree_visitor(void *argument, struct tree_node *node, struct error *err);

/* Only `root` and one visitor must be set. A root that is a link is followed. Names come in sorted order. */
struct tree_walk {
    const char *root;
    tree_visitor *before; /* for every node, a directory before what it holds */
    tree_visitor *after;  /* the same, but a directory after what it holds */
    void *argument;
    bool follows;   /* also the links below, but for those that could have been planted */
    bool read_only; /* so the root may be behind any link */
};

bool tree_walk(const struct tree_walk *walk, struct error *err);

/* Removes a node that is no directory, or an empty one. Sets errno on failure. */
bool tree_unlink(const struct tree_node *node);

/*
 * Copies a directory into `to`, with its links, modes, times and extended attributes. The copies get the
 * owner in `owner`, or else the original's.
 */
bool tree_copy(const char *from, const char *to, const struct perms *owner, struct error *err);
bool tree_rename(const char *from, const char *to, struct error *err);
/* Renames, or between file systems copies and then removes. */
bool tree_move(const char *from, const char *to, struct error *err);
/* Removes any path with its contents, but never the root of the file system. */
bool tree_remove(const char *path, struct error *err);

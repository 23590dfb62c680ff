/* The files of a pillar tree: pillar_roots, or what a git remote holds. */
#pragma once

#include "fileserver/root.h"
#include "pillar/compiler.h"

struct tree_environment {
    const char *name;
    const struct root *roots;
    const struct value *sls_names; /* listed when a glob first needs them */
    struct tree_environment *next;
};

struct tree {
    struct compiler *compiler;
    struct tree_environment *environments;
    bool whole; /* a branch of a git remote is not: it may name environments that others have */
};

struct tree_file {
    const char *name;
    const char *path;
    struct bytes text;
};

/* pillar_roots: base first, and `__env__` as the environment that was asked for. */
struct tree tree_of_roots(struct compiler *compiler);
/* NULL if the tree has no such environment. */
struct tree_environment *tree_environment(const struct tree *tree, const char *saltenv);

const char *tree_top_name(const struct compiler *compiler, const char *saltenv);
/* For a missing file, err->code is ENOENT. */
bool tree_read(struct arena *arena, const struct tree_environment *environment, const char *name,
               struct tree_file *file, struct error *err);
/* "a.b" is a/b.sls, or else a/b/init.sls. */
bool tree_read_sls(struct arena *arena, const struct tree_environment *environment, const char *sls,
                   struct tree_file *file, struct error *err);

/* The SLS names that a glob matches, sorted; if there are none, or it is no glob, `pattern` itself. */
struct value *tree_expand(struct compiler *compiler, struct tree_environment *environment,
                          const char *pattern);

/* `sls` is NULL for a top file, and `context` may be NULL. */
struct value *tree_render(const struct tree *tree, const char *saltenv, const struct tree_file *file,
                          const char *sls, const struct value *context, struct error *err);

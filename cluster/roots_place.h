/* Where in this member's roots another's files belong, and with what rights. No link within is followed. */
#pragma once

#include "cluster/roots.h"

/* How to treat the directories on the way to a file. */
struct roots_approach {
    mode_t mode; /* they are made with it, in place of links too; 0 to only look */
    bool clears; /* and in place of files */
};

#define ROOTS_READ ((struct roots_approach){0})

/* Where a file is, or is to be. */
struct roots_place {
    const char *path; /* for messages */
    int dir;
    const char *name;
};

/* The caller closes `place->dir`. */
bool roots_find_place(struct arena *arena, const char *root, const struct value *path,
                      struct roots_approach approach, struct roots_place *place, struct error *err);
/* `name` is NULL if any will do. */
bool roots_has_group(int fd, const struct value *name);
bool roots_give_group(int fd, const struct value *name);
/* The directories of the channel and environment that a tree or a piece names. */
struct value *roots_dirs_for(struct arena *arena, const struct config *config, const struct value *item,
                             struct error *err);
const struct value *roots_list_in(struct arena *arena, const struct value *body, const char *key);
/* -1 if that root has no such directory. */
int roots_open_directory(struct arena *arena, const char *root, const struct value *path);
/*
 * The first directory, which is written to, gets the sender's modes. The others are only ever closed further.
 */
mode_t roots_mode_due(mode_t held, mode_t sent, bool is_first, bool is_final);

/*
 * Giving the database's free pages back to the file system, in steps that need little time and little room.
 */
#pragma once

#include "store/writer.h"

/* Start it as `= {0}`. */
struct vacuum {
    bool has_begun;
    int64_t trunks_punched; /* the first so many of SQLite's lists of free pages */
    bool all_are_punched;
    bool is_done;
};

/*
 * Between transactions. It moves up to `pages` pages. A small share of free ones is left for what comes next.
 */
bool vacuum_step(struct writer *writer, struct vacuum *vacuum, int64_t pages, struct error *err);

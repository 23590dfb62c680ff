/* The directories, files and links that file.recurse is to make from its sources. */
#pragma once

#include "common/registry/call.h"

/* Each map is by the name below the destination. */
struct recurse_layout {
    struct value *directories; /* None; a directory comes before those in it */
    struct value *files;       /* [URL, saltenv] */
    struct value *links;       /* the target */
};

/*
 * From the first source that exists; or with `merge` from all, of which the first that has a name decides
 * it.
 */
bool recurse_layout_read(struct call *call, struct recurse_layout *layout);

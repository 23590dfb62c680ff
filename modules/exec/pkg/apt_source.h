/* The entries of apt's sources, in either format of sources.list(5). */
#pragma once

#include "modules/exec/admin/sheet.h"

struct apt_source {
    const char *type;
    const char *uri;
    const char *dist;
    struct value *comps;
    struct value *options; /* as the one-line format has them: {arch: "amd64,i386"} */
    const char *comment;
    bool disabled;

    /* Where it stands. A stanza may stand for several entries. */
    struct sheet *sheet;
    size_t first;
    size_t end;
};

/* False unless `line` is an entry, or one that is commented out. */
bool apt_source_parse(struct arena *arena, const char *line, struct apt_source *source);
NEVER_NULL const char *apt_source_line(const struct apt_source *source);
/* Whether they have the same type, address and suite. */
bool apt_source_same_place(const struct apt_source *source, const struct apt_source *other);

struct apt_sources {
    struct apt_source *items;
    size_t count;
};

/* They are out of date once the sheet changes. */
struct apt_sources apt_sources_in(struct sheet *sheet);
void apt_source_append(struct sheet *sheet, const struct apt_source *source);
/* `new` may be NULL. The other entries of the same stanza stay as they are. */
void apt_source_replace(const struct apt_source *old, const struct apt_source *new);

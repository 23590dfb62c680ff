/* The options of tar and unzip, as trees give them. */
#pragma once

#include "system/archive/reader.h"

struct unpack_options {
    /* All the options, for the real program, if Brine does not know one of them; otherwise NULL. */
    const struct value *for_program;
    size_t strip;
    struct value *excluded_globs;       /* as tar's --exclude; or NULL */
    const struct value *excluded_names; /* or NULL */
    bool drops_directories;
    bool ignores_owners;
    bool ignores_owner_names;
    bool ignores_modes;
    bool applies_umask;
    bool ignores_times;
    bool keeps_existing_dirs; /* an existing directory keeps its owner and mode */
};

/* `text` may be NULL. */
bool unpack_options_parse(struct arena *arena, enum archive_format format, const char *text,
                          struct unpack_options *options, struct error *err);

/* Whether the member is extracted at all. If so, it gets the name that it then has. */
bool unpack_options_select(const struct unpack_options *options, struct archive_member *member);

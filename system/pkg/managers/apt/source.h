/* The entries of apt's sources, in either format of sources.list(5). */
#pragma once

#include "system/line_file.h"

#define APT_INLINE_KEY "-----BEGIN PGP PUBLIC KEY BLOCK-----"
/* apt ignores files whose names hold other characters. */
#define APT_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* A line or a stanza. It stands for each of its types at each URI and suite; a line has one of each. */
struct apt_source {
    const struct value *types;
    const struct value *uris;
    const struct value *suites;
    const struct value *comps;
    const struct value *options; /* as the one-line format has them: {arch: "amd64,i386"} */
    const char *comment;
    bool disabled;

    /* Its place in its file. */
    struct line_file *file;
    size_t first;
    size_t end;
};

/* False unless `line` is an entry, or one that is commented out. */
bool apt_source_parse(struct arena *arena, const char *line, struct apt_source *source);
/* Of its first type, URI and suite. */
NEVER_NULL const char *apt_source_line(const struct apt_source *source);
/* The items of an option, which may be missing. */
NEVER_NULL struct value *apt_source_option(const struct apt_source *source, const char *name);
/* Whether two URIs or suites are equal to apt, which ignores a last slash. */
bool apt_same_place(const char *left, const char *right);
/* `source` with only the types, URIs and suites that `other` has too. False if nothing is left. */
bool apt_source_overlap(const struct apt_source *source, const struct apt_source *other,
                        struct apt_source *shared);

struct apt_sources {
    struct apt_source *items;
    size_t count;
};

bool apt_has_stanzas(const struct line_file *file);
/* Once an entry is replaced, the entries after it are out of date. */
struct apt_sources apt_sources_in(struct line_file *file);
void apt_source_append(struct line_file *file, const struct apt_source *source);
/* Puts `new`, or with NULL nothing, in the place of `part` of `old`. What else a stanza stands for stays. */
void apt_source_replace(const struct apt_source *old, const struct apt_source *part,
                        const struct apt_source *new);

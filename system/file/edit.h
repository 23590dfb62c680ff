/*
 * Changing part of a text file. Whatever its encoding and line ends, the rest stays as it is, byte for byte.
 */
#pragma once

#include "common/pattern/regex.h"
#include "common/registry/module.h"

struct edit;

/* Appends the new text to `out`, or fails with the call's error filled. */
typedef bool editor(struct edit *edit, struct buffer *out);

/* Only the first three must be set. */
struct edit {
    struct call *call;
    const char *path;
    editor *change;
    const struct value *input; /* for the editor */
    const char *backup;        /* the suffix of a copy of the old file */
    const char *encoding;
    bool trusts_bom; /* a file that starts as UTF-16 or UTF-32 does needs no `encoding` */
    bool replaces_inode;
    bool creates; /* a missing file is taken as empty */
    bool test;

    /* For the editor. */
    struct bytes text; /* valid UTF-8, with a NUL after it */
    const char *newline;
    size_t count; /* of matches or changes, for editors that count them */

    bool hides_bytes; /* `text` has private characters for NUL and for what is not UTF-8 */
};

/* Fills `text` and `newline`, and changes nothing. */
bool edit_read(struct edit *edit);
/* The diff, which is empty if there was nothing to change. */
struct value *edit_apply(struct edit *edit);

/* Valid UTF-8, with private characters for NUL and for stray bytes. */
struct bytes edit_as_text(struct arena *arena, struct bytes raw);
/* The ending of the first line. */
const char *edit_newline_of(struct bytes text);
/* The argument `backup` as a suffix, or NULL. */
const char *edit_backup_suffix(const struct call *call);
/* Ends the last line of `out`, if it has one that is not ended. */
void edit_end_line(const struct edit *edit, struct buffer *out);
/* Each line of `text`, ended as the file's are. Returns how many. */
size_t edit_add_lines(const struct edit *edit, struct buffer *out, struct bytes text);
struct bytes edit_without_newline(struct bytes line);
/* With the argument `flags`: a number, a name such as MULTILINE, or a list of those. */
struct regex *edit_compile(struct call *call, struct bytes pattern, unsigned more_flags);

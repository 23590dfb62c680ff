/*
 * Checks that a value can be written to a file of lines, and be read back as that one value. Writers of such
 * files check before they change anything, and under test=True too.
 */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* The rules for one field, each optional. No field holds a line break or a NUL. */
struct field {
    bool is_word;          /* it is not empty, and has no white space */
    const char *only;      /* the characters allowed besides letters and digits */
    const char *never;     /* forbidden characters */
    const char *not_first; /* characters that it may not start with */
    const char *not_last;
    const char *first;     /* it starts with one of these */
    const char *separator; /* a text that would end it */
};

#define FIELD(...) (&(const struct field){__VA_ARGS__})
#define FIELD_LINE FIELD(0)
#define FIELD_WORD FIELD(.is_word = true)
/* Shells read the file. */
#define FIELD_LOCALE FIELD(.only = "_.-@")
#define FIELD_OF_PASSWD FIELD(.never = ":")

/*
 * The error has `name`, but not the value, which may be a secret; its code is EILSEQ. A NULL `text` passes.
 */
bool field_check(const char *name, const char *text, const struct field *field, struct error *err);
/*
 * Checks a value as text, or each item of a list. White space at its end is not written, and does not count.
 */
bool field_check_value(struct arena *arena, const char *name, const struct value *value,
                       const struct field *field, struct error *err);

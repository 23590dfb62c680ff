/* JSON as Python's json module reads and writes it. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* Order is kept, and of two equal keys the last wins. An error reads "NAME, line N: cause". */
struct value *json_load(struct arena *arena, struct bytes text, const char *name, struct error *err);
/* The same. Unless it is NULL, `spellings` (common/format/spelling.h) gains those of the floats. */
struct value *json_load_spelled(struct arena *arena, struct bytes text, const char *name,
                                struct value *spellings, struct error *err);
/* As json_load, for callers that show the place themselves: `err` gets the cause alone. */
struct value *json_load_located(struct arena *arena, struct bytes text, size_t *error_line,
                                struct error *err);

/* `{0}` is one line, with keys in their order and UTF-8 as it is. */
struct json_style {
    bool multiline; /* one item a line, `indent` spaces a level */
    size_t indent;
    bool sort_keys;
    bool ensure_ascii;
    const char *item_separator;    /* NULL for ", ", or "," if multiline */
    const char *key_separator;     /* NULL for ": " */
    const char *indent_text;       /* in place of the spaces, or NULL */
    const struct value *spellings; /* or NULL */
};

/* Adds no last newline. Bytes are written as their repr(). Fails for a container within itself. */
bool json_write(struct buffer *out, const struct value *value, const struct json_style *style,
                struct error *err);

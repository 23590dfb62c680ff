/* Reading YAML as Salt does: order kept, duplicate keys refused, YAML 1.1 booleans, dates left as text. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* One document; an empty one is None. An error reads "NAME, line N: cause". */
struct value *yaml_load(struct arena *arena, struct bytes text, const char *name, struct error *err);

/* The same. If the document is a map, `lines` gains the line number of each of its keys. */
struct value *yaml_load_with_lines(struct arena *arena, struct bytes text, const char *name,
                                   struct value *lines, struct error *err);

/*
 * As yaml_load, for another program's file, in which 0660 is octal. Unless it is NULL, `spellings`
 * (common/format/spelling.h) gains those of all values, and an alias is its anchor's value itself.
 */
struct value *yaml_load_foreign(struct arena *arena, struct bytes text, const char *name,
                                struct value *spellings, struct error *err);

/* What an unquoted scalar means: None, a boolean, a number, or else text. */
struct value *yaml_plain_scalar(struct arena *arena, struct bytes text);

/* As yaml_load, for callers that show the place themselves: `err` gets the cause alone. */
struct value *yaml_load_located(struct arena *arena, struct bytes text, size_t *error_line,
                                struct error *err);
/* The same for yamlex, in which a key may come again, and !aggregate and !reset say what then happens. */
struct value *yamlex_load_located(struct arena *arena, struct bytes text, size_t *error_line,
                                  struct error *err);

/* PyYAML's default_flow_style. */
enum yaml_layout {
    YAML_LAYOUT_MIXED, /* None: only containers of scalars are written in brackets */
    YAML_LAYOUT_BLOCK, /* False */
    YAML_LAYOUT_FLOW,  /* True */
};

/* `{0}` is salt.utils.yaml.safe_dump: sorted keys, UTF-8 as it is, an indent of 2, lines folded at 80. */
struct yaml_style {
    enum yaml_layout layout;
    bool keep_order;
    bool keep_marked_order; /* in the maps that are `ordered` */
    bool ascii;
    int indent;                    /* from 2 to 9 */
    int width;                     /* negative for no folding */
    char default_style;            /* one of '"|> to write every scalar so */
    bool explicit_start;           /* --- */
    bool explicit_end;             /* ... */
    const struct value *spellings; /* or NULL */
};

/* One document, with its last newline. Shared parts are written out. Fails for a container within itself. */
bool yaml_write(struct buffer *out, const struct value *value, const struct yaml_style *style,
                struct error *err);

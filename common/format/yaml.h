/* Reading YAML as Salt does: order kept, duplicate keys refused, YAML 1.1 booleans, dates left as text. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* One document; an empty one is None. An error reads "NAME, line N: cause". */
struct value *yaml_load(struct arena *arena, struct bytes text, const char *name, struct error *err);

/* The same. If the document is a map, `lines` gains the line number of each of its keys. */
struct value *yaml_load_with_lines(struct arena *arena, struct bytes text, const char *name,
                                   struct value *lines, struct error *err);

/* What an unquoted scalar means: None, a boolean, a number, or else text. */
struct value *yaml_plain_scalar(struct arena *arena, struct bytes text);

/* As yaml_load, for callers that show the place themselves: `err` gets the cause alone. */
struct value *yaml_load_located(struct arena *arena, struct bytes text, size_t *error_line,
                                struct error *err);

/* A function's arguments, from the words of a command line. */
#pragma once

#include "common/value/value.h"

/*
 * Gives each word its type as Salt does. Words of the form name=value end the list as one map, marked
 * `__kwarg__: True`. `unparsed` is NULL, or a list of the keywords whose values stay text.
 */
struct value *arguments_parse(struct arena *arena, const struct value *words, const struct value *unparsed);

/* One word's value: what it means in YAML where that is surely what was meant, and otherwise the text. */
struct value *arguments_value(struct arena *arena, struct bytes word);

/* A list and a map of keywords as one list, as a job carries them. Nothing is parsed. */
struct value *arguments_join(struct arena *arena, const struct value *args, const struct value *kwargs);

struct arguments {
    struct value *args;
    struct value *kwargs;
};

/* The reverse, as a copy. Text of the form name=value is a keyword, as some clients send one so. */
struct arguments arguments_split(struct arena *arena, const struct value *joined);

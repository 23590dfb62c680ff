/* Iterating over the items of a list, the keys of a map, the characters of text, or a generator. */
#pragma once

#include "render/jinja/object.h"

struct iterator {
    struct value *source; /* a list, which may grow meanwhile, or a generator */
    size_t position;
};

/* As in Python, a generator works on an item only when that is asked for, and yields it once. */
struct generator {
    struct value value;
    struct iterator input;
    /* Replaces `*item`, or sets it to NULL to leave it out. NULL yields each as it is. */
    bool (*transform)(struct render *render, struct generator *self, struct value **item);
};

bool iterator_accepts(const struct value *value);
bool iterator_start(struct render *render, struct iterator *iterator, struct value *iterable);
/* `*item` is NULL at the end. */
bool iterator_next(struct render *render, struct iterator *iterator, struct value **item);
/* All the items, as a list that may be `iterable` itself. */
struct value *iterator_items(struct render *render, struct value *iterable);
/* The same, always as a new list. */
struct value *iterator_list(struct render *render, struct value *iterable);

/* `size` is that of a struct which starts with a struct generator. */
void *generator_new(struct render *render, struct value *iterable, size_t size);
/* One that yields the items of a finished list. */
struct value *generator_of(struct render *render, struct value *list);
bool generator_is(const struct value *value);

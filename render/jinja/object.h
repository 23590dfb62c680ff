/* The types that templates have beyond plain data: flavors of text and lists, and objects. */
#pragma once

#include "render/jinja/render.h"

struct builtin;
struct inputs;

/* For `flavor` in struct value. All other code sees plain text or a plain list. */
enum flavor {
    FLAVOR_PLAIN,
    FLAVOR_MARKUP,   /* text that is not to be escaped again */
    FLAVOR_GROWABLE, /* text with unused room beside it; see join.h */
    FLAVOR_SHARED,   /* a list whose array of items another list has too */
    FLAVOR_GROUP,    /* the tuple that `groupby` makes */
    /* The rest are lists that stand for other types of Python's. */
    FLAVOR_RANGE,
    FLAVOR_SET,
    FLAVOR_KEYS,
    FLAVOR_VALUES,
    FLAVOR_ITEMS,
};

/* An object is a struct that starts with a struct value. Each member but the name may be NULL. */
struct object_type {
    const char *name;
    /* An undefined value if there is no such attribute. */
    struct value *(*attribute)(struct render *render, struct value *self, struct value *name);
    struct value *(*call)(struct render *render, struct value *self, const struct inputs *inputs);
    const struct builtin *methods;
};

NEVER_NULL void *object_new(struct render *render, const struct object_type *type, size_t size);

/* The object, if `value` is one of that type; otherwise NULL. */
static inline void *object_as(const struct value *value, const struct object_type *type)
{
    return value->type == VALUE_OBJECT && value->object_type == type ? (void *)value : NULL;
}

/* Python's name for the type of any value. */
const char *object_type_name(const struct value *value);
/* Whether it is a list to Python as well. */
bool object_is_list(const struct value *value);
NEVER_NULL struct value *object_flavored(struct value *value, enum flavor flavor);
NEVER_NULL struct value *object_tuple(struct render *render);
NEVER_NULL struct value *object_pair(struct render *render, const struct value *first,
                                     const struct value *second);

/* Python's bool(). */
bool object_truth(struct render *render, const struct value *value, bool *truth);
/* Fails unless `value` may be a key. */
bool object_check_key(struct render *render, const struct value *value);
struct value *object_call(struct render *render, struct value *callee, const struct inputs *inputs);

/*
 * Data as Salt has it: Python's None, bool, int, float, str, bytes, list and dict.
 *
 * A value lives until its arena is freed. Containers share what is put in them, so an item must live as long
 * as its container; data moves to a longer-lived arena only by value_copy. What is reached through a const
 * pointer belongs to someone else: copy it before changing it or anything inside it.
 */
#pragma once

#include "common/base/bounds.h"
#include "common/base/buffer.h"

enum {
    /* Every parser refuses deeper data, and every recursive walk stops here. */
    VALUE_MAX_DEPTH = USUAL_NESTING,
};

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_BIG_INT, /* beyond int64_t: carried and printed as its decimal digits, in `text` */
    VALUE_FLOAT,
    VALUE_TEXT, /* valid UTF-8 */
    VALUE_BYTES,
    VALUE_LIST,
    VALUE_MAP,
    VALUE_OBJECT, /* a template's own, such as a macro, among a function's arguments: treat it as None */
};

struct object_type;

struct entry {
    struct value *key;
    struct value *value;
};

struct value {
    enum value_type type;
    bool tuple;      /* a list that prints in round brackets and may be a key */
    bool ordered;    /* a map that is an OrderedDict in Salt, whose keys the filter `yaml` does not sort */
    bool aggregates; /* a list or map that yamlex has tagged !aggregate (merge.h) */
    uint8_t flavor;  /* what a template alone tells apart (render/jinja/object.h); a copy has none */
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct bytes text; /* of text, bytes and big integers; a NUL follows it */
        struct {
            struct arena *arena;
            union {
                struct value **items;
                struct entry *entries; /* in the order of insertion */
                const struct object_type *object_type;
            };
            uint32_t *index; /* a large map's hash table */
            uint32_t count;
            uint32_t capacity;
        };
    };
};

NEVER_NULL struct value *value_null(void);
NEVER_NULL struct value *value_bool(bool boolean);
NEVER_NULL struct value *value_int(struct arena *arena, int64_t integer);
NEVER_NULL struct value *value_float(struct arena *arena, double real);
/* An integer of any size, from an optional minus sign and decimal digits. */
NEVER_NULL struct value *value_from_digits(struct arena *arena, struct bytes digits);

/* These copy. As in Salt, valid UTF-8 becomes text and the rest stays bytes. */
NEVER_NULL struct value *value_string(struct arena *arena, struct bytes content);
NEVER_NULL struct value *value_text(struct arena *arena, const char *text);
NEVER_NULL struct value *value_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* No copy: `content` lasts as long as the arena, and a NUL follows it. */
NEVER_NULL struct value *value_string_in_place(struct arena *arena, struct bytes content);
/* Frees the buffer. */
NEVER_NULL struct value *value_from_buffer(struct arena *arena, struct buffer *buffer);
/* Bytes, whatever they hold. */
NEVER_NULL struct value *value_bytes(struct arena *arena, struct bytes content);

NEVER_NULL struct value *value_list(struct arena *arena);
NEVER_NULL struct value *value_map(struct arena *arena);

/* The tests and readers take NULL, so that a look-up needs no check of its own. */
static inline bool value_is(const struct value *value, enum value_type type)
{
    return value && value->type == type;
}

/* Absent or None. */
static inline bool value_is_none(const struct value *value)
{
    return !value || value->type == VALUE_NULL;
}

/* Text or bytes. */
static inline bool value_is_string(const struct value *value)
{
    return value_is(value, VALUE_TEXT) || value_is(value, VALUE_BYTES);
}

bool value_is_text(const struct value *value, const char *text);
/* As Python's bool(). */
bool value_truthy(const struct value *value);
/* The content of text or bytes; empty for anything else. */
struct bytes value_content(const struct value *value);
/* NULL unless it is text or bytes without a NUL inside. */
const char *value_cstring(const struct value *value);
/* Of an int, a float or a bool; otherwise `fallback`. */
double value_number(const struct value *value, double fallback);
/* The same, cut to a whole number; one out of range becomes the nearest, where a cast would be undefined. */
int64_t value_whole(const struct value *value, int64_t fallback);
/* Python's name: "str", "dict", "NoneType". */
const char *value_type_name(const struct value *value);

/* The containers that a recursive walk is in, the innermost first. */
struct value_trail {
    const struct value *container;
    const struct value_trail *outer;
};

/* False if the innermost container is within itself, or within VALUE_MAX_DEPTH others. */
bool value_may_enter(const struct value_trail *trail);

/* A deep copy. A container that may not be entered becomes None. */
NEVER_NULL struct value *value_copy(struct arena *arena, const struct value *value);

/* As Python's ==, so 1, 1.0 and True are equal, and the order of a map's keys does not count. */
bool value_equal(const struct value *left, const struct value *right);
/* A total order: Python's where it has one, and by type elsewhere. */
int value_compare(const struct value *left, const struct value *right);
/* Equal values hash alike. */
uint64_t value_hash(const struct value *value);

void list_append(struct value *list, const struct value *item);
void list_insert(struct value *list, size_t position, const struct value *item);
void list_remove(struct value *list, size_t position);
void list_extend(struct value *list, const struct value *more);
void list_append_text(struct value *list, const char *text);
/* The parts of `text` between separators, as strings. Nothing after the last separator is no part. */
NEVER_NULL struct value *list_split(struct arena *arena, struct bytes text, struct bytes separator);
bool list_contains(const struct value *list, const struct value *item);
/* By value_compare. */
void list_sort(struct value *list);

/* These return NULL for a missing key, and when `map` is NULL or no map. */
struct value *map_find(const struct value *map, const struct value *key);
struct value *map_get(const struct value *map, const char *key);
struct value *map_get_bytes(const struct value *map, struct bytes key);
const char *map_cstring(const struct value *map, const char *key);

/* A key that is already there keeps its place. */
void map_put(struct value *map, const struct value *key, const struct value *value);
void map_set(struct value *map, const char *key, const struct value *value);
void map_set_text(struct value *map, const char *key, const char *text);
void map_set_int(struct value *map, const char *key, int64_t integer);
/* Sets each of `more`'s keys in `map`, one level deep. */
void map_update(struct value *map, const struct value *more);
/* The map, or the list, under `key`. It is made if it is missing. */
NEVER_NULL struct value *map_within(struct value *map, const char *key);
NEVER_NULL struct value *list_within(struct value *map, const char *key);
/* These return what was removed, or NULL. They take time in proportion to the map's size. */
struct value *map_delete(struct value *map, const struct value *key);
struct value *map_remove(struct value *map, const char *key);

/* A new map with those of the named entries that `map` has. `keys` ends with NULL. */
NEVER_NULL struct value *map_pick(struct arena *arena, const struct value *map, const char *const *keys);
#define MAP_PICK(arena, map, ...) map_pick(arena, map, (const char *const[]){__VA_ARGS__, NULL})
/* The first key that is not among `names`, which ends with NULL; or NULL. */
const struct value *map_other_key(const struct value *map, const char *const *names);
/* The same, for a list of keys. */
NEVER_NULL struct value *map_subset(struct arena *arena, const struct value *map, const struct value *keys);
NEVER_NULL struct value *map_keys(struct arena *arena, const struct value *map);
NEVER_NULL struct value *map_values(struct arena *arena, const struct value *map);
/* A new map with the same entries, in the order of their keys. */
NEVER_NULL struct value *map_sorted(struct arena *arena, const struct value *map);

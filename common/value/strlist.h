/* C strings, and lists of them such as the words of a command. */
#pragma once

#include "common/value/print.h"

bool str_is(const char *text, const char *other); /* either may be NULL */
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);
const char *str_trimmed(struct arena *arena, struct bytes text);
/* Up to the first of `stops`. */
const char *str_before(struct arena *arena, const char *text, const char *stops);
char *str_translated(struct arena *arena, const char *text, char old, char new);
/* Text and bytes as they are, and the rest as Python's str(). NULL for None. */
const char *str_of(struct arena *arena, const struct value *value);
/* Salt's reading of a switch, in which the text "False" and the text "0" are off. */
bool value_reads_true(const struct value *value);

/* A list of those arguments that are not NULL. */
#define STRLIST(arena, ...) STRLIST_ADD(value_list(arena), __VA_ARGS__)
#define STRLIST_ADD(words, ...)                                                                              \
    strlist_add(words, (const char *const[]){__VA_ARGS__},                                                   \
                sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))
NEVER_NULL struct value *strlist_add(struct value *words, const char *const *more, size_t count);
/* Adds both, unless `setting` is NULL. */
void strlist_add_option(struct value *words, const char *flag, const char *setting);

/* The parts between runs of white space, or of `separators`. */
NEVER_NULL struct value *strlist_split(struct arena *arena, const char *text);
NEVER_NULL struct value *strlist_split_at(struct arena *arena, const char *text, const char *separators);
/* Each item of a list, or a lone value, as text. */
NEVER_NULL struct value *strlist_from(struct arena *arena, const struct value *given);
/* The paths that match, sorted. */
NEVER_NULL struct value *strlist_glob(struct arena *arena, const char *pattern);

/* The item as text; "" past the end. */
NEVER_NULL const char *strlist_at(const struct value *words, size_t position);
/* What follows the first `count` words of `text`. */
NEVER_NULL const char *str_skip_words(const char *text, size_t count);
NEVER_NULL const char *strlist_join(const struct value *words, const char *separator);
bool strlist_has(const struct value *words, const char *word);
NEVER_NULL struct value *strlist_without(const struct value *words, const struct value *others);
/* Sorted, and without repeats. */
NEVER_NULL struct value *strlist_distinct(const struct value *words);
bool strlist_same_set(const struct value *words, const struct value *others);

/* Regular expressions as Python's `re` takes them, on PCRE2. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* With Python's numbers, so that a user's `flags` pass through. */
enum regex_flag {
    REGEX_IGNORECASE = 2,
    REGEX_MULTILINE = 8,
    REGEX_DOTALL = 16,
    REGEX_VERBOSE = 64,
    REGEX_ASCII = 256,
};

enum regex_anchor {
    REGEX_ANYWHERE, /* re.search */
    REGEX_AT_START, /* re.match */
    REGEX_WHOLE,    /* re.fullmatch */
};

enum regex_result {
    REGEX_MISSED,
    REGEX_FOUND,
    REGEX_FAILED, /* the subject is not UTF-8, or matching would take too long; `err` says which */
};

/* A compiled pattern and its latest match. It lives as long as its arena. */
struct regex;

struct regex *regex_compile(struct arena *arena, struct bytes pattern, unsigned flags, struct error *err);

/* `subject` must stay as it is while the match is looked at. */
enum regex_result regex_find(struct regex *regex, struct bytes subject, enum regex_anchor anchor,
                             struct error *err);
/* For callers with nobody to report to: a failure is logged, and counts as a miss. */
bool regex_test(struct regex *regex, struct bytes subject, enum regex_anchor anchor);
/* After a match, the next one in the same subject, as re.finditer goes on. */
enum regex_result regex_find_next(struct regex *regex, struct error *err);

/* Not counting group 0, the whole match. */
size_t regex_group_count(const struct regex *regex);
/* A part of the subject. `data` is NULL for a group that took no part in the match. */
struct bytes regex_group(const struct regex *regex, size_t number);
/* The number of a named group, or 0. */
size_t regex_group_number(const struct regex *regex, const char *name);
/* match.groups() and match.groupdict(): None for a group that took no part. */
struct value *regex_groups(struct arena *arena, const struct regex *regex);
struct value *regex_named_groups(struct arena *arena, const struct regex *regex);

/* re.findall, re.split and re.sub. A `limit` of 0 is none. */
struct value *regex_find_all(struct arena *arena, struct regex *regex, struct bytes subject,
                             struct error *err);
struct value *regex_split(struct arena *arena, struct regex *regex, struct bytes subject, size_t limit,
                          struct error *err);
/* `replacement` may hold \1, \g<1>, \g<name> and Python's escapes. */
struct value *regex_replace(struct arena *arena, struct regex *regex, struct bytes subject,
                            struct bytes replacement, size_t limit, struct error *err);

/* re.escape. */
void regex_escape(struct buffer *out, struct bytes text);

/* Differences between two texts that are not to count: of order, of white space, and in comments. */
#pragma once

#include "system/file/install.h"
#include "system/tool.h"

/* clang-format off */
#define DIFF_IGNORE_PARAMS                              \
    OPTIONAL("ignore_ordering", PARAM_BOOL, "False"),   \
    OPTIONAL("ignore_whitespace", PARAM_BOOL, "False"), \
    OPTIONAL("ignore_comment_characters", PARAM_LIST, "None")
/* clang-format on */

/* Each of the last two implies the first. */
struct diff_ignore {
    bool ignores_order;
    bool ignores_whitespace;           /* at the ends of a line */
    const struct value *comment_marks; /* a list, or NULL */
};

struct diff_ignore diff_ignore_arguments(const struct call *call);
/* Whether it ignores anything, and `old` and `new` differ only in what it ignores. */
bool diff_ignore_covers(struct arena *arena, const struct diff_ignore *ignore, struct content old,
                        struct content new);

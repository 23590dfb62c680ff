/* The results of a state run, as a report lists them. */
#pragma once

#include "common/output/output.h"

enum row_outcome {
    ROW_OUTCOME_FAILED,
    ROW_OUTCOME_GOOD,
    ROW_OUTCOME_PENDING,
    ROW_OUTCOME_KINDS,
};

enum row_outcome row_outcome_of(const struct value *result);
/* Clean, Changed, Failed or Differs. */
const char *row_outcome_word(const struct value *result);
const char *row_outcome_color(enum row_outcome row_outcome, bool changed);

struct state_row {
    const char *module;
    const char *id;
    const char *name;
    const char *function;
    const struct value *result;
    size_t count;         /* of the states that it stands for: one, unless an ID's are compressed */
    size_t changed_count; /* of those */
};

struct state_rows {
    struct state_row *items;
    size_t count;
    bool all_are_states;
};

/* In the order of the run. What is no state's result is left out. */
struct state_rows state_rows_of(struct arena *arena, const struct value *results,
                                const struct state_style *style);

enum state_detail {
    DETAIL_HIDDEN,
    DETAIL_TERSE,
    DETAIL_FULL,
};

enum state_detail state_row_detail(const struct state_row *row, bool changed,
                                   const struct state_style *style);

/* Shorthands for a state's result: its outcome, comment and changes. */
#pragma once

#include "highstate/result.h"
#include "system/tool.h"

#define STATE_NAME REQUIRED("name", PARAM_CSTRING)

#define state_good(call, ...) result_new((call)->arena, RESULT_GOOD, __VA_ARGS__)
#define state_pending(call, ...) result_new((call)->arena, RESULT_PENDING, __VA_ARGS__)
#define state_failed(call, ...) result_new((call)->arena, RESULT_FAILED, __VA_ARGS__)

/* Each returns `result`. */
static inline struct value *state_changes(struct value *result, const struct value *changes)
{
    map_set(result, "changes", changes);
    return result;
}

static inline struct value *state_change(struct value *result, const char *key, const struct value *change)
{
    map_set(result_changes(result), key, change);
    return result;
}

static inline struct value *state_change_text(struct value *result, const char *key, const char *change)
{
    return state_change(result, key, value_text(result->arena, change));
}

/* For a state that has changed something, or under test=True would. */
#define state_changed(call, ...)                                                                             \
    result_new((call)->arena, call_is_test(call) ? RESULT_PENDING : RESULT_GOOD, __VA_ARGS__)

/*
 * For a state that needs something missing. Under test=True it is pending, since an earlier state may make
 * that.
 */
#define state_lacking(call, ...)                                                                             \
    result_new((call)->arena, call_is_test(call) ? RESULT_PENDING : RESULT_FAILED, __VA_ARGS__)

/* `would` under test=True, and otherwise `did`. */
static inline const char *state_tense(const struct call *call, const char *would, const char *did)
{
    return call_is_test(call) ? would : did;
}

/* One line for each comment. The result is pending if there are changes under test=True. */
static inline struct value *state_report(const struct call *call, const struct value *comments,
                                         const struct value *changes)
{
    enum result_kind kind = changes->count && call_is_test(call) ? RESULT_PENDING : RESULT_GOOD;

    return state_changes(result_new(call->arena, kind, "%s", strlist_join(comments, "\n")), changes);
}

#define COMMENT_ADD(comments, ...) list_append(comments, value_printf((comments)->arena, __VA_ARGS__))

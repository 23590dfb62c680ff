/* The frame of state.apply and the other state.* functions: options, pillar, the lock, and the exit code. */
#pragma once

#include "common/registry/module.h"
#include "highstate/session.h"

/* clang-format off */
/* A function that calls `apply_plan_run` has all of these. */
#define APPLY_PARAMS                                    \
    OPTIONAL("test", PARAM_ANY, "None"),                \
    KEYWORDS_ONLY,                                      \
    ANY_CASE("Test", PARAM_ANY, "None"),                \
    OPTIONAL("saltenv", PARAM_CSTRING, "None"),         \
    OPTIONAL("pillarenv", PARAM_CSTRING, "None"),       \
    SECRET("pillar", PARAM_MAP, "None"),                \
    OPTIONAL("pillar_enc", PARAM_CSTRING, "None"),      \
    OPTIONAL("queue", PARAM_ANY, "None"),               \
    OPTIONAL("concurrent", PARAM_BOOL, "False"),        \
    OPTIONAL("failhard", PARAM_ANY, "None"),            \
    OPTIONAL("state_events", PARAM_ANY, "None"),        \
    LACKING("localconfig", "None"),                     \
    OPTIONAL("mock", PARAM_BOOL, "False")
/* And these, but for state.single, which leaves such names to its state function. */
#define APPLY_TREE_PARAMS                               \
    OPTIONAL("exclude", PARAM_ANY, "None"),             \
    OPTIONAL("whitelist", PARAM_ANY, "None"),           \
    OPTIONAL("force", PARAM_BOOL, "False"),             \
    OPTIONAL("terse", PARAM_BOOL, "False"),             \
    OPTIONAL("sync_mods", PARAM_ANY, "None"),           \
    LACKING("cache", "False"),                          \
    LACKING("cache_name", "'highstate'")
/* clang-format on */

/* Salt's exit codes. */
enum {
    RETCODE_NOT_COMPILED = 1,
    RETCODE_STATE_FAILED = 2,
    RETCODE_BAD_PILLAR = 5,
};

/* How far to go. */
enum apply_goal {
    APPLY_SHOW_DATA, /* just what `gather` returns */
    APPLY_SHOW_HIGH,
    APPLY_SHOW_WRITTEN, /* low data before states act on each other, as Salt's show_low_sls has it */
    APPLY_SHOW_LOW,
    APPLY_RUN,
};

struct apply_plan {
    enum apply_goal goal;
    /*
     * Returns high data, with errors in the session; or NULL, with call->err. If it sets a retcode, what it
     * returns is the final result.
     */
    struct value *(*gather)(struct call *call, struct session *session);
    const char *only_id;  /* or NULL for all states */
    const char *top_file; /* or NULL for the option state_top */
    bool has_one_saltenv; /* which is base, unless another is named */
    bool is_test;
    bool is_single;   /* without APPLY_TREE_PARAMS */
    bool matches_top; /* `gather` finds the top file already matched */
};

/* What the plan asks for, or else a list of errors. Sets the call's retcode. */
struct value *apply_plan_run(struct call *call, struct apply_plan plan);

/* The state module test: states that only pretend, for trying out a tree's logic. */
#include <bsd/stdlib.h>
#include <strings.h>

#include "common/registry/module.h"
#include "common/value/path.h"
#include "common/value/print.h"
#include "highstate/result.h"

static struct value *ending(struct call *call, enum result_kind kind)
{
    return result_new(call->arena, kind, "%s", call_cstring(call, "comment"));
}

static struct value *with_changes(struct value *result)
{
    result_record_change(result, "testing", value_text(result->arena, "Unchanged"),
                         value_text(result->arena, "Something pretended to change"));
    return result;
}

static struct value *test_nop(struct call *call)
{
    return result_new(call->arena, RESULT_GOOD, "Success!");
}

static struct value *test_succeed_without_changes(struct call *call)
{
    return ending(call, RESULT_GOOD);
}

static struct value *test_fail_without_changes(struct call *call)
{
    if (call_is_test(call))
        return result_new(call->arena, RESULT_FAILED, "This state would fail");
    return ending(call, RESULT_FAILED);
}

static struct value *change_and_end(struct call *call, enum result_kind kind)
{
    if (!call_is_test(call))
        return with_changes(ending(call, kind));
    return with_changes(result_new(call->arena, RESULT_PENDING, "This state would %s, with changes",
                                   kind == RESULT_GOOD ? "succeed" : "fail"));
}

static struct value *test_succeed_with_changes(struct call *call)
{
    return change_and_end(call, RESULT_GOOD);
}

static struct value *test_fail_with_changes(struct call *call)
{
    return change_and_end(call, RESULT_FAILED);
}

static bool choose(struct call *call, const char *name, bool *choice)
{
    const struct value *given = call_value(call, name);

    if (given->type != VALUE_BOOL && strcasecmp(value_str(call->arena, given), "random") != 0)
        return error_set(call->err, "'%s' must be True, False or 'Random'", name);
    *choice = given->type == VALUE_BOOL ? given->boolean : arc4random_uniform(2);
    return true;
}

static struct value *test_configurable_test_state(struct call *call)
{
    bool changes;
    bool succeeds;

    if (!choose(call, "changes", &changes) || !choose(call, "result", &succeeds))
        return NULL;

    struct value *result = ending(call, succeeds ? RESULT_GOOD : RESULT_FAILED);

    if (call_is_test(call) && (succeeds || !call_bool(call, "allow_test_mode_failure")))
        result_set_kind(result, changes ? RESULT_PENDING : RESULT_GOOD);
    if (call_is_test(call) && !call_bool(call, "comment"))
        map_set_text(result, "comment", "This is a test");
    if (call_given(call, "warnings"))
        map_set(result, "warnings", call_value(call, "warnings"));
    return changes ? with_changes(result) : result;
}

static struct value *test_show_notification(struct call *call)
{
    return result_new(call->arena, RESULT_GOOD, "%s", value_str(call->arena, call_value(call, "text")));
}

/* `type` is Python's name for it, or NULL for any. Returns whether all of the keys pass. */
static bool check_keys(struct call *call, const struct value *keys, const char *type, struct buffer *comment)
{
    bool passed = true;

    for (size_t i = 0; i < keys->count; i++) {
        const char *key = value_str(call->arena, keys->items[i]);
        const struct value *found = value_at_path(call->host->pillar, bytes_of(key), BYTES(":"));
        bool fits = !value_is_none(found) && (!type || strcmp(value_type_name(found), type) == 0);

        if (value_is_none(found))
            buffer_printf(comment, "Pillar key \"%s\" is missing.\n", key);
        else if (!fits)
            buffer_printf(comment, "Pillar key \"%s\" is not <class '%s'>.\n", key, type);
        else if (call_bool(call, "verbose"))
            buffer_printf(comment, "Pillar key \"%s\" passed the check.\n", key);
        passed &= fits;
    }
    return passed;
}

static struct value *test_check_pillar(struct call *call)
{
    static const char *const types[][2] = {
        {"present", NULL}, {"boolean", "bool"}, {"integer", "int"},
        {"string", "str"}, {"listing", "list"}, {"dictionary", "dict"},
    };
    struct buffer comment = {0};
    bool passed = true;

    for (size_t i = 0; i < COUNT_OF(types); i++)
        passed &= check_keys(call, call_value(call, types[i][0]), types[i][1], &comment);
    return result_new(call->arena, passed ? RESULT_GOOD : RESULT_FAILED, "%s",
                      buffer_finish(&comment, call->arena).data);
}

static struct value *test_mod_watch(struct call *call)
{
    struct value *result = ending(call, call_bool(call, "result") ? RESULT_GOOD : RESULT_FAILED);
    const struct value *changed = map_get(call->host->run.low, "__changed__");

    if (call_given(call, "changes"))
        map_set(result, "changes", call_value(call, "changes"));
    else if (changed)
        map_set(map_get(result, "changes"), "Requisites with changes", changed);
    if (!value_is(map_get(result, "changes"), VALUE_MAP))
        map_set(result, "changes", value_map(call->arena));
    return result;
}

#define NAME REQUIRED("name", PARAM_ANY)
#define COMMENT(fallback) OPTIONAL("comment", PARAM_CSTRING, fallback)
#define KEYS(name) OPTIONAL(name, PARAM_LIST, "[]")

static const struct param succeed_params[] = {NAME, COMMENT("'Success!'"), KWARGS("ignored"), {0}};
static const struct param fail_params[] = {NAME, COMMENT("'Failure!'"), KWARGS("ignored"), {0}};

static const struct function functions[] = {
    {"nop", test_nop, PARAMS(NAME, KWARGS("ignored")), "Do nothing."},
    {"succeed_without_changes", test_succeed_without_changes, succeed_params, "Succeed."},
    {"succeed_with_changes", test_succeed_with_changes, succeed_params, "Succeed, and report a change."},
    {"fail_without_changes", test_fail_without_changes, fail_params, "Fail."},
    {"fail_with_changes", test_fail_with_changes, fail_params, "Fail, and report a change."},
    {"configurable_test_state", test_configurable_test_state,
     PARAMS(NAME, OPTIONAL("changes", PARAM_ANY, "True"), OPTIONAL("result", PARAM_ANY, "True"),
            COMMENT("''"), OPTIONAL("warnings", PARAM_LIST, "None"),
            OPTIONAL("allow_test_mode_failure", PARAM_BOOL, "False")),
     "End as the arguments say."},
    {"show_notification", test_show_notification,
     PARAMS(NAME, REQUIRED("text", PARAM_ANY), KWARGS("ignored")), "Succeed, with text as the comment."},
    {"check_pillar", test_check_pillar,
     PARAMS(NAME, KEYS("present"), KEYS("boolean"), KEYS("integer"), KEYS("string"), KEYS("listing"),
            KEYS("dictionary"), OPTIONAL("verbose", PARAM_BOOL, "False")),
     "Fail unless the pillar has these keys, with values of these types."},
    {"mod_watch", test_mod_watch,
     PARAMS(NAME, COMMENT("'Watch statement fired.'"), OPTIONAL("result", PARAM_BOOL, "True"),
            OPTIONAL("changes", PARAM_ANY, "None"), KWARGS("ignored")),
     "Report which of the watched states changed."},
    {0},
};

const struct module state_test = {"test", functions};

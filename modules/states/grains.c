/* The state module grains: grains that are kept in the grains file. */
#include "common/value/merge.h"
#include "common/value/path.h"
#include "modules/states/common/report.h"

static struct value *grain_now(const struct call *call)
{
    return value_at_path(call->host->grains, call_bytes(call, "name"), call_bytes(call, "delimiter"));
}

static struct value *set(struct call *call, const struct value *value, bool force, bool deletes)
{
    const char *name = call_cstring(call, "name");
    struct value *args = STRLIST(call->arena, name);
    struct value *keywords = value_map(call->arena);

    list_append(args, value);
    map_set(keywords, "delimiter", call_value(call, "delimiter"));
    map_set(keywords, "force", value_bool(force));
    map_set(keywords, "destructive", value_bool(deletes));

    const struct value *done = call_is_test(call) ? NULL : call_other(call, "grains.set", args, keywords);

    if (!call_is_test(call) && !value_truthy(map_get(done, "result")))
        return done ? call_fail(call, "%s", map_cstring(done, "comment")) : NULL;
    return state_change(state_changed(call, "%s grain %s to %s", state_tense(call, "Would set", "Set"), name,
                                      value_str(call->arena, value)),
                        name, value);
}

static struct value *grains_exists(struct call *call)
{
    return grain_now(call) ? state_good(call, "Grain exists") : state_failed(call, "Grain does not exist");
}

static struct value *grains_present(struct call *call)
{
    if (grain_now(call) && value_equal(grain_now(call), call_value(call, "value")))
        return state_good(call, "Grain is already set");
    return set(call, call_value(call, "value"), call_bool(call, "force"), false);
}

static struct value *grains_absent(struct call *call)
{
    if (!grain_now(call) || (value_is_none(grain_now(call)) && !call_bool(call, "destructive")))
        return state_good(call, "Grain %s does not exist, or is already None", call_cstring(call, "name"));

    bool deletes = call_bool(call, "destructive");
    struct value *result = set(call, value_null(), call_bool(call, "force"), deletes);
    struct value *changes = value_map(call->arena);

    map_set(changes, deletes ? "deleted" : "grain", call_value(call, "name"));
    if (!deletes)
        map_set(changes, "value", value_null());
    return result ? state_changes(result, changes) : NULL;
}

static struct value *ensure_list(struct call *call)
{
    bool adds = !str_is(call->function->name, "list_absent");
    const struct value *now = grain_now(call);
    const struct value *items = call_value(call, "value");
    struct value *list = value_list(call->arena);

    if (value_truthy(now) && now->type != VALUE_LIST && !call_bool(call, "convert"))
        return call_fail(call, "The grain %s is not a list. To make it one, set convert: True",
                         call_cstring(call, "name"));
    if (value_truthy(now) && now->type != VALUE_LIST)
        list_append(list, now);
    for (size_t i = 0; value_is(now, VALUE_LIST) && i < now->count; i++) {
        if (adds || !list_contains(items, now->items[i]))
            list_append(list, now->items[i]);
    }
    if (adds)
        list_add_missing(list, items);
    if (value_is(now, VALUE_LIST) ? now->count == list->count : !list->count)
        return state_good(call, "Value %s is %s grain %s", value_str(call->arena, items),
                          adds ? "already in" : "absent from", call_cstring(call, "name"));
    return set(call, list, true, false);
}

#define DELIMITER OPTIONAL("delimiter", PARAM_STRING, "':'")

static const struct param list_params[] = {
    STATE_NAME, REQUIRED("value", PARAM_LIST), DELIMITER, OPTIONAL("convert", PARAM_BOOL, "False"), {0}};

static const struct function functions[] = {
    {"absent", grains_absent,
     PARAMS(STATE_NAME, OPTIONAL("destructive", PARAM_BOOL, "False"), DELIMITER,
            OPTIONAL("force", PARAM_BOOL, "False")),
     "Set a grain to None; with destructive, delete it."},
    ALIAS("append", "list_present"),
    {"exists", grains_exists, PARAMS(STATE_NAME, DELIMITER), "Fail unless a grain exists."},
    {"list_absent", ensure_list, list_params, "Have a list lack these items."},
    {"list_present", ensure_list, list_params, "Have a list hold these items."},
    {"present", grains_present,
     PARAMS(STATE_NAME, REQUIRED("value", PARAM_ANY), DELIMITER, OPTIONAL("force", PARAM_BOOL, "False")),
     "Give a grain a value."},
    {0},
};

const struct module state_grains = {"grains", functions};

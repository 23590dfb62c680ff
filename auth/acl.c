#include "auth/acl.h"

#include "auth/patterns.h"
#include "common/base/log.h"
#include "common/format/arguments.h"
#include "common/pattern/filter.h"
#include "common/registry/module_files.h"
#include "common/value/print.h"
#include "store/minions.h"
#include "store/resources.h"
#include "transport/ipc/refusal.h"

/* One function of a request. */
struct function_check {
    struct arena *arena;
    const struct config *config;
    const struct value *rules;
    const struct acl_request *asked;
    const char *name;
    struct arguments given;
};

struct caller caller_read(const struct value *described)
{
    return (struct caller){value_content(map_get(described, "name")).data, map_get(described, "rules"),
                           map_cstring(described, "backend")};
}

struct value *caller_describe(struct arena *arena, const struct caller *caller)
{
    struct value *described = value_map(arena);

    map_set_text(described, "name", caller->name);
    if (caller->rules)
        map_set(described, "rules", caller->rules);
    if (caller->backend)
        map_set_text(described, "backend", caller->backend);
    return described;
}

/* A lone item stands for a list of one. */
static const struct value *as_list(struct arena *arena, const struct value *items)
{
    struct value *list = value_list(arena);

    if (value_is(items, VALUE_LIST))
        return items;
    if (!value_is_none(items))
        list_append(list, items);
    return list;
}

/* None takes anything that is there. */
static bool fits(struct arena *arena, const struct value *pattern, const struct value *given)
{
    return given && (value_is_none(pattern) || pattern_fits_argument(arena, pattern, given));
}

/* A pattern that would take any text does not name the function. */
static bool names_exactly(const struct function_check *function_check, const struct value *patterns)
{
    struct arena *arena = function_check->arena;

    for (size_t i = 0; i < patterns->count; i++) {
        if (!fits(arena, patterns->items[i], value_text(arena, "any_module.any_function")) &&
            fits(arena, patterns->items[i], value_text(arena, function_check->asked->must_name)))
            return true;
    }
    return false;
}

/* {args: [pattern], kwargs: {name: pattern}}. It allows no other argument, but for test=True. */
static bool arguments_fit(const struct function_check *function_check, const struct value *condition)
{
    static const char *const parts[] = {"args", "kwargs", NULL};
    struct arena *arena = function_check->arena;
    const struct value *args = as_list(arena, map_get(condition, "args"));
    const struct value *kwargs =
        value_is_none(map_get(condition, "kwargs")) ? value_map(arena) : map_get(condition, "kwargs");
    const struct arguments *given = &function_check->given;
    bool fit = value_is(condition, VALUE_MAP) && !map_other_key(condition, parts) &&
               kwargs->type == VALUE_MAP && args->count == given->args->count &&
               !function_check->asked->has_unknown_arguments;

    for (size_t i = 0; fit && i < args->count; i++)
        fit = fits(arena, args->items[i], given->args->items[i]);
    for (size_t i = 0; fit && i < kwargs->count; i++)
        fit = fits(arena, kwargs->entries[i].value, map_find(given->kwargs, kwargs->entries[i].key));
    for (size_t i = 0; fit && i < given->kwargs->count; i++)
        fit = map_find(kwargs, given->kwargs->entries[i].key) ||
              value_is_text(given->kwargs->entries[i].key, "test");
    return fit && (!function_check->asked->must_name || names_exactly(function_check, args) ||
                   names_exactly(function_check, map_values(arena, kwargs)));
}

/* A pattern, or {pattern: conditions on the arguments, of which one must hold}. */
static bool grant_covers(const struct function_check *function_check, const struct value *grant,
                         const char *name)
{
    if (grant->type == VALUE_TEXT)
        return !function_check->asked->must_name && pattern_fits_function(function_check->arena, grant, name);
    if (grant->type != VALUE_MAP || grant->count != 1 ||
        !pattern_fits_function(function_check->arena, grant->entries[0].key, name))
        return false;

    const struct value *conditions = as_list(function_check->arena, grant->entries[0].value);

    for (size_t i = 0; i < conditions->count; i++) {
        if (arguments_fit(function_check, conditions->items[i]))
            return true;
    }
    return false;
}

static bool any_grant_covers(const struct function_check *function_check, const struct value *grants,
                             const char *name)
{
    grants = as_list(function_check->arena, grants);
    for (size_t i = 0; i < grants->count; i++) {
        if (grant_covers(function_check, grants->items[i], name))
            return true;
    }
    return false;
}

/* A rule is a text, which is its own head, or {head: grants}. */
static struct entry parts_of(const struct value *rule)
{
    bool has_grants = rule->type == VALUE_MAP && rule->count == 1;

    return has_grants ? rule->entries[0] : (struct entry){(struct value *)rule};
}

static bool is_for_jobs(const struct value *head)
{
    return head->type != VALUE_MAP && !value_is_none(head) &&
           !bytes_starts_with(value_content(head), BYTES("@"));
}

static void add_covered(const struct function_check *function_check, struct value *covered,
                        const struct value *expression)
{
    const struct config *config = function_check->config;
    struct arena *arena = function_check->arena;
    struct target_source source = {"compound", expression, NULL, config->nodegroups};
    struct error err;
    const struct target *target = target_parse(arena, &source, &err);
    const struct value *ids =
        target ? minions_matching(arena, config, target, UNKNOWN_DATA_FAILS, &err) : NULL;
    const struct value *resources = ids ? resources_matching(arena, config, target, &err) : NULL;

    if (!resources) {
        log_error("The rule for %s allows nothing: %s", value_repr(arena, expression), err.text);
        return;
    }
    map_update(covered, resources);
    for (size_t i = 0; i < ids->count; i++)
        map_put(covered, ids->items[i], value_null());
}

static enum acl_result decide_job(const struct function_check *function_check)
{
    const struct value *minions = function_check->asked->minions;
    struct value *covered = value_map(function_check->arena);
    bool is_granted = false;

    for (size_t i = 0; i < function_check->rules->count; i++) {
        struct entry rule = parts_of(function_check->rules->items[i]);

        if (!is_for_jobs(rule.key) ||
            !any_grant_covers(function_check, rule.value ? rule.value : rule.key, function_check->name))
            continue;
        if (!rule.value || value_is_text(rule.key, "*"))
            return ACL_ALLOWED;
        is_granted = true;
        add_covered(function_check, covered, rule.key);
    }
    for (size_t i = 0; i < minions->count; i++) {
        if (!map_find(covered, minions->items[i]))
            return ACL_REFUSED;
    }
    return is_granted && (minions->count || function_check->asked->goes_on_to_syndics)
               ? ACL_ALLOWED_ON_MINIONS
               : ACL_REFUSED;
}

/* The head @runner or @runners has grants for whole names, and @MODULE for that module's functions. */
static enum acl_result decide_on_master(const struct function_check *function_check, const char *form)
{
    struct bytes module;
    struct bytes function;

    if (!bytes_cut(bytes_of(function_check->name), BYTES("."), &module, &function))
        return ACL_REFUSED;
    for (size_t i = 0; i < function_check->rules->count; i++) {
        struct entry rule = parts_of(function_check->rules->items[i]);
        struct bytes head = bytes_from(value_content(rule.key), 1);
        bool names_form =
            bytes_is(head, form) || bytes_is(head, arena_printf(function_check->arena, "%ss", form));

        if (is_for_jobs(rule.key) || !head.len || !(names_form || bytes_equal(head, module)))
            continue;
        if (rule.value ? any_grant_covers(function_check, rule.value,
                                          names_form ? function_check->name : function.data)
                       : !function_check->asked->must_name)
            return ACL_ALLOWED;
    }
    return ACL_REFUSED;
}

static enum acl_result decide_events(const struct function_check *function_check)
{
    for (size_t i = 0; i < function_check->rules->count; i++) {
        if (value_is_text(parts_of(function_check->rules->items[i]).key, "@events"))
            return ACL_ALLOWED;
    }
    return function_check->config->events_insecure_auth ? ACL_ALLOWED : ACL_REFUSED;
}

/* Any rule will do, as sites have none for it. A caller who has @hook with a list gets only those paths. */
static enum acl_result decide_hook(const struct function_check *function_check)
{
    bool has_rule = false;
    bool has_list = false;

    for (size_t i = 0; i < function_check->rules->count; i++) {
        struct entry rule = parts_of(function_check->rules->items[i]);
        const struct value *paths = as_list(function_check->arena, rule.value);
        bool is_for_hooks = value_is_text(rule.key, "@hook");

        for (size_t j = 0; is_for_hooks && j < paths->count; j++) {
            if (fits(function_check->arena, paths->items[j], function_check->asked->fun))
                return ACL_ALLOWED;
        }
        if (is_for_hooks && !rule.value)
            return ACL_ALLOWED;
        has_list |= is_for_hooks;
        has_rule |= value_truthy(rule.value ? rule.value : rule.key);
    }
    return has_rule && !has_list ? ACL_ALLOWED : ACL_REFUSED;
}

/* Its patterns are read as widely as Salt reads them, since a narrower reading would allow more. */
static bool is_blacklisted(const struct config *config, const char *kind, const char *name)
{
    return !filter_allows(bytes_of(name), NULL, map_get(config->publisher_acl_blacklist, kind));
}

static enum acl_result decide_function(struct function_check *function_check, const struct value *arguments)
{
    enum acl_request_kind kind = function_check->asked->kind;
    const struct value *modules =
        as_list(function_check->arena, map_get(function_check->config->publisher_acl_blacklist, "modules"));

    if (kind == ACL_JOB &&
        (is_blacklisted(function_check->config, "modules", function_check->name) ||
         module_is_listed(modules, (struct bytes){function_check->name, strcspn(function_check->name, ".")})))
        return ACL_REFUSED;
    if (!function_check->rules)
        return ACL_ALLOWED;
    function_check->given = function_check->asked->given ? *function_check->asked->given
                                                         : arguments_split(function_check->arena, arguments);
    if (kind == ACL_JOB)
        return decide_job(function_check);
    if (kind == ACL_EVENTS)
        return decide_events(function_check);
    if (kind == ACL_HOOK)
        return decide_hook(function_check);
    return decide_on_master(function_check, kind == ACL_RUNNER ? "runner" : "wheel");
}

const struct value *acl_arguments(const struct acl_request *asked, size_t position)
{
    if (!value_is(asked->fun, VALUE_LIST))
        return asked->arguments;
    return value_is(asked->arguments, VALUE_LIST) && position < asked->arguments->count
               ? asked->arguments->items[position]
               : NULL;
}

/* The least that any of its functions is given. `function_check` is left at the one that is refused. */
static enum acl_result decide_each(struct function_check *function_check)
{
    const struct value *names = as_list(function_check->arena, function_check->asked->fun);
    enum acl_result least = names->count ? ACL_ALLOWED : ACL_REFUSED;

    for (size_t i = 0; least != ACL_REFUSED && i < names->count; i++) {
        function_check->name = value_str(function_check->arena, names->items[i]);

        enum acl_result acl_result =
            value_cstring(names->items[i])
                ? decide_function(function_check, acl_arguments(function_check->asked, i))
                : ACL_REFUSED;

        least = acl_result < least ? acl_result : least;
    }
    return least;
}

enum acl_result acl_decide(const struct config *config, const struct caller *caller,
                           const struct acl_request *asked, struct error *err)
{
    static const char *const kinds[] = {[ACL_JOB] = "run",
                                        [ACL_RUNNER] = "call the runner",
                                        [ACL_WHEEL] = "call the wheel function",
                                        [ACL_EVENTS] = "read",
                                        [ACL_HOOK] = "fire the hook"};
    struct arena *arena = arena_new();
    struct function_check function_check = {
        arena, config, caller->rules ? as_list(arena, caller->rules) : NULL, asked, "nothing"};
    bool is_listed = is_blacklisted(config, "users", caller->name);
    enum acl_result acl_result = is_listed ? ACL_REFUSED : decide_each(&function_check);

    if (is_listed)
        refusal_format(err, REFUSAL_NOT_AUTHORIZED, "%.200s is in publisher_acl_blacklist", caller->name);
    else if (acl_result == ACL_REFUSED)
        refusal_format(err, REFUSAL_NOT_AUTHORIZED, "%.200s may not %s %.200s%s", caller->name,
                       kinds[asked->kind], function_check.name,
                       asked->kind == ACL_JOB ? " on that target, or with those arguments" : "");
    arena_free(arena);
    return acl_result;
}

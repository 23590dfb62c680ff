#include "auth/decide.h"

#include "auth/patterns.h"
#include "common/base/log.h"
#include "common/format/arguments.h"
#include "common/pattern/filter.h"
#include "common/registry/module_files.h"
#include "common/value/print.h"
#include "store/minions.h"
#include "store/resources.h"
#include "transport/client/gate.h"

/* One function of a deed. */
struct inquiry {
    struct arena *arena;
    const struct config *config;
    const struct value *rules;
    const struct deed *deed;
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

/* A pattern that would take any text spells out nothing. */
static bool spells_out(const struct inquiry *inquiry, const struct value *patterns)
{
    struct arena *arena = inquiry->arena;

    for (size_t i = 0; i < patterns->count; i++) {
        if (!fits(arena, patterns->items[i], value_text(arena, "any_module.any_function")) &&
            fits(arena, patterns->items[i], value_text(arena, inquiry->deed->must_name)))
            return true;
    }
    return false;
}

/* {args: [pattern], kwargs: {name: pattern}}. It allows no other argument, but for a dry run. */
static bool arguments_fit(const struct inquiry *inquiry, const struct value *condition)
{
    static const char *const parts[] = {"args", "kwargs", NULL};
    struct arena *arena = inquiry->arena;
    const struct value *args = as_list(arena, map_get(condition, "args"));
    const struct value *kwargs =
        value_is_none(map_get(condition, "kwargs")) ? value_map(arena) : map_get(condition, "kwargs");
    const struct arguments *given = &inquiry->given;
    bool fit = value_is(condition, VALUE_MAP) && !map_other_key(condition, parts) &&
               kwargs->type == VALUE_MAP && args->count == given->args->count &&
               !inquiry->deed->has_unknown_arguments;

    for (size_t i = 0; fit && i < args->count; i++)
        fit = fits(arena, args->items[i], given->args->items[i]);
    for (size_t i = 0; fit && i < kwargs->count; i++)
        fit = fits(arena, kwargs->entries[i].value, map_find(given->kwargs, kwargs->entries[i].key));
    for (size_t i = 0; fit && i < given->kwargs->count; i++)
        fit = map_find(kwargs, given->kwargs->entries[i].key) ||
              value_is_text(given->kwargs->entries[i].key, "test");
    return fit && (!inquiry->deed->must_name || spells_out(inquiry, args) ||
                   spells_out(inquiry, map_values(arena, kwargs)));
}

/* A pattern, or {pattern: conditions on the arguments, of which one must hold}. */
static bool grant_covers(const struct inquiry *inquiry, const struct value *grant, const char *name)
{
    if (grant->type == VALUE_TEXT)
        return !inquiry->deed->must_name && pattern_fits_function(inquiry->arena, grant, name);
    if (grant->type != VALUE_MAP || grant->count != 1 ||
        !pattern_fits_function(inquiry->arena, grant->entries[0].key, name))
        return false;

    const struct value *conditions = as_list(inquiry->arena, grant->entries[0].value);

    for (size_t i = 0; i < conditions->count; i++) {
        if (arguments_fit(inquiry, conditions->items[i]))
            return true;
    }
    return false;
}

static bool any_grant_covers(const struct inquiry *inquiry, const struct value *grants, const char *name)
{
    grants = as_list(inquiry->arena, grants);
    for (size_t i = 0; i < grants->count; i++) {
        if (grant_covers(inquiry, grants->items[i], name))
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

static void add_covered(const struct inquiry *inquiry, struct value *covered, const struct value *expression)
{
    const struct config *config = inquiry->config;
    struct arena *arena = inquiry->arena;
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

static enum leave decide_job(const struct inquiry *inquiry)
{
    const struct value *minions = inquiry->deed->minions;
    struct value *covered = value_map(inquiry->arena);
    bool is_granted = false;

    for (size_t i = 0; i < inquiry->rules->count; i++) {
        struct entry rule = parts_of(inquiry->rules->items[i]);

        if (!is_for_jobs(rule.key) ||
            !any_grant_covers(inquiry, rule.value ? rule.value : rule.key, inquiry->name))
            continue;
        if (!rule.value || value_is_text(rule.key, "*"))
            return LEAVE_ANYWHERE;
        is_granted = true;
        add_covered(inquiry, covered, rule.key);
    }
    for (size_t i = 0; i < minions->count; i++) {
        if (!map_find(covered, minions->items[i]))
            return LEAVE_REFUSED;
    }
    return is_granted && (minions->count || inquiry->deed->goes_on_to_syndics) ? LEAVE_ON_THOSE_MINIONS
                                                                               : LEAVE_REFUSED;
}

/* The head @runner or @runners has grants for whole names, and @MODULE for that module's functions. */
static enum leave decide_on_master(const struct inquiry *inquiry, const char *form)
{
    struct bytes module;
    struct bytes function;

    if (!bytes_cut(bytes_of(inquiry->name), BYTES("."), &module, &function))
        return LEAVE_REFUSED;
    for (size_t i = 0; i < inquiry->rules->count; i++) {
        struct entry rule = parts_of(inquiry->rules->items[i]);
        struct bytes head = bytes_from(value_content(rule.key), 1);
        bool names_form = bytes_is(head, form) || bytes_is(head, arena_printf(inquiry->arena, "%ss", form));

        if (is_for_jobs(rule.key) || !head.len || !(names_form || bytes_equal(head, module)))
            continue;
        if (rule.value ? any_grant_covers(inquiry, rule.value, names_form ? inquiry->name : function.data)
                       : !inquiry->deed->must_name)
            return LEAVE_ANYWHERE;
    }
    return LEAVE_REFUSED;
}

static enum leave decide_events(const struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->rules->count; i++) {
        if (value_is_text(parts_of(inquiry->rules->items[i]).key, "@events"))
            return LEAVE_ANYWHERE;
    }
    return inquiry->config->events_insecure_auth ? LEAVE_ANYWHERE : LEAVE_REFUSED;
}

/* Any rule will do, as sites have none for it. One who has @hook with a list gets only those paths. */
static enum leave decide_hook(const struct inquiry *inquiry)
{
    bool has_rule = false;
    bool has_list = false;

    for (size_t i = 0; i < inquiry->rules->count; i++) {
        struct entry rule = parts_of(inquiry->rules->items[i]);
        const struct value *paths = as_list(inquiry->arena, rule.value);
        bool is_for_hooks = value_is_text(rule.key, "@hook");

        for (size_t j = 0; is_for_hooks && j < paths->count; j++) {
            if (fits(inquiry->arena, paths->items[j], inquiry->deed->fun))
                return LEAVE_ANYWHERE;
        }
        if (is_for_hooks && !rule.value)
            return LEAVE_ANYWHERE;
        has_list |= is_for_hooks;
        has_rule |= value_truthy(rule.value ? rule.value : rule.key);
    }
    return has_rule && !has_list ? LEAVE_ANYWHERE : LEAVE_REFUSED;
}

/* Its patterns are read as widely as Salt reads them, since a narrower reading would allow more. */
static bool is_blacklisted(const struct config *config, const char *kind, const char *name)
{
    return !filter_allows(bytes_of(name), NULL, map_get(config->publisher_acl_blacklist, kind));
}

static enum leave decide_function(struct inquiry *inquiry, const struct value *arguments)
{
    enum deed_kind kind = inquiry->deed->kind;
    const struct value *modules =
        as_list(inquiry->arena, map_get(inquiry->config->publisher_acl_blacklist, "modules"));

    if (kind == DEED_JOB &&
        (is_blacklisted(inquiry->config, "modules", inquiry->name) ||
         module_is_listed(modules, (struct bytes){inquiry->name, strcspn(inquiry->name, ".")})))
        return LEAVE_REFUSED;
    if (!inquiry->rules)
        return LEAVE_ANYWHERE;
    inquiry->given =
        inquiry->deed->given ? *inquiry->deed->given : arguments_split(inquiry->arena, arguments);
    if (kind == DEED_JOB)
        return decide_job(inquiry);
    if (kind == DEED_EVENTS)
        return decide_events(inquiry);
    if (kind == DEED_HOOK)
        return decide_hook(inquiry);
    return decide_on_master(inquiry, kind == DEED_RUNNER ? "runner" : "wheel");
}

const struct value *deed_arguments(const struct deed *deed, size_t position)
{
    if (!value_is(deed->fun, VALUE_LIST))
        return deed->arguments;
    return value_is(deed->arguments, VALUE_LIST) && position < deed->arguments->count
               ? deed->arguments->items[position]
               : NULL;
}

/* The least that any of its functions is given. `inquiry` is left at the one that is refused. */
static enum leave decide_each(struct inquiry *inquiry)
{
    const struct value *names = as_list(inquiry->arena, inquiry->deed->fun);
    enum leave least = names->count ? LEAVE_ANYWHERE : LEAVE_REFUSED;

    for (size_t i = 0; least != LEAVE_REFUSED && i < names->count; i++) {
        inquiry->name = value_str(inquiry->arena, names->items[i]);

        enum leave leave = value_cstring(names->items[i])
                               ? decide_function(inquiry, deed_arguments(inquiry->deed, i))
                               : LEAVE_REFUSED;

        least = leave < least ? leave : least;
    }
    return least;
}

enum leave access_decide(const struct config *config, const struct caller *caller, const struct deed *deed,
                         struct error *err)
{
    static const char *const kinds[] = {[DEED_JOB] = "run",
                                        [DEED_RUNNER] = "call the runner",
                                        [DEED_WHEEL] = "call the wheel function",
                                        [DEED_EVENTS] = "read",
                                        [DEED_HOOK] = "fire the hook"};
    struct arena *arena = arena_new();
    struct inquiry inquiry = {arena, config, caller->rules ? as_list(arena, caller->rules) : NULL, deed,
                              "nothing"};
    bool is_barred = is_blacklisted(config, "users", caller->name);
    enum leave leave = is_barred ? LEAVE_REFUSED : decide_each(&inquiry);

    if (is_barred)
        error_format(err, NOT_AUTHORIZED ": %.200s is in publisher_acl_blacklist", caller->name);
    else if (leave == LEAVE_REFUSED)
        error_format(err, NOT_AUTHORIZED ": %.200s may not %s %.200s%s", caller->name, kinds[deed->kind],
                     inquiry.name, deed->kind == DEED_JOB ? " on that target, or with those arguments" : "");
    arena_free(arena);
    return leave;
}

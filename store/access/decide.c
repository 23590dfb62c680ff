#include "store/access/decide.h"

#include "common/base/log.h"
#include "common/format/arguments.h"
#include "common/pattern/filter.h"
#include "common/pattern/regex.h"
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
    return (struct caller){value_content(map_get(described, "name")).data, map_get(described, "rules")};
}

struct value *caller_describe(struct arena *arena, const struct caller *caller)
{
    struct value *described = value_map(arena);

    map_set_text(described, "name", caller->name);
    if (caller->rules)
        map_set(described, "rules", caller->rules);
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

/* As Python's re.match. None takes anything that is there. */
static bool fits(struct arena *arena, const struct value *pattern, const struct value *given)
{
    struct error err;

    if (!given || value_is_none(pattern))
        return given != NULL;

    struct regex *regex = regex_compile(arena, bytes_of(value_str(arena, pattern)), 0, &err);
    struct bytes text = value_is_string(given) ? given->text : bytes_of(value_str(arena, given));

    if (!regex)
        log_error("A rule allows nothing: %s", err.text);
    return regex && regex_test(regex, text, REGEX_AT_START);
}

/* {args: [pattern], kwargs: {name: pattern}} */
static bool arguments_fit(const struct inquiry *inquiry, const struct value *condition)
{
    static const char *const parts[] = {"args", "kwargs", NULL};
    const struct value *args = as_list(inquiry->arena, map_get(condition, "args"));
    const struct value *kwargs = map_get(condition, "kwargs");
    bool fit = value_is(condition, VALUE_MAP) && !map_other_key(condition, parts) &&
               (value_is_none(kwargs) || kwargs->type == VALUE_MAP) &&
               args->count <= inquiry->given.args->count;

    for (size_t i = 0; fit && i < args->count; i++)
        fit = fits(inquiry->arena, args->items[i], inquiry->given.args->items[i]);
    for (size_t i = 0; fit && !value_is_none(kwargs) && i < kwargs->count; i++)
        fit = fits(inquiry->arena, kwargs->entries[i].value,
                   map_find(inquiry->given.kwargs, kwargs->entries[i].key));
    return fit;
}

/* A pattern, or {pattern: conditions on the arguments, of which one must hold}. */
static bool grant_covers(const struct inquiry *inquiry, const struct value *grant, const struct value *name)
{
    if (grant->type == VALUE_TEXT)
        return fits(inquiry->arena, grant, name);
    if (grant->type != VALUE_MAP || grant->count != 1 || grant->entries[0].key->type != VALUE_TEXT ||
        !fits(inquiry->arena, grant->entries[0].key, name))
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
        if (grant_covers(inquiry, grants->items[i], value_text(inquiry->arena, name)))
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
        if (!rule.value || any_grant_covers(inquiry, rule.value, names_form ? inquiry->name : function.data))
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

static bool is_blacklisted(const struct config *config, const char *kind, const char *name)
{
    return !filter_allows(bytes_of(name), NULL, map_get(config->publisher_acl_blacklist, kind));
}

static enum leave decide_function(struct inquiry *inquiry, const struct value *arguments)
{
    enum deed_kind kind = inquiry->deed->kind;

    if (kind == DEED_JOB && is_blacklisted(inquiry->config, "modules", inquiry->name))
        return LEAVE_REFUSED;
    if (!inquiry->rules)
        return LEAVE_ANYWHERE;
    inquiry->given = arguments_split(inquiry->arena, arguments);
    if (kind == DEED_JOB)
        return decide_job(inquiry);
    if (kind == DEED_EVENTS)
        return decide_events(inquiry);
    return decide_on_master(inquiry, kind == DEED_RUNNER ? "runner" : "wheel");
}

static const struct value *arguments_of(const struct deed *deed, size_t position)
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
                               ? decide_function(inquiry, arguments_of(inquiry->deed, i))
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
                                        [DEED_EVENTS] = "read"};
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

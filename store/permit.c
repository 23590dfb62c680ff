#include "store/permit.h"

#include "common/base/log.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"
#include "store/minions.h"

static bool matches(struct arena *arena, const struct value *pattern, const char *text,
                    enum regex_anchor anchor)
{
    struct error err;
    struct regex *regex = regex_compile(arena, bytes_of(value_str(arena, pattern)), 0, &err);

    if (!regex)
        log_error("A rule in peer, peer_run or mine_get allows nothing: %s", err.text);
    return regex && regex_test(regex, bytes_of(text), anchor);
}

struct value *permit_rules_of(struct arena *arena, const struct value *option, const char *id)
{
    struct value *rules = value_list(arena);

    for (size_t i = 0; value_is(option, VALUE_MAP) && i < option->count; i++) {
        struct entry entry = option->entries[i];

        if (value_is(entry.value, VALUE_LIST) && matches(arena, entry.key, id, REGEX_WHOLE))
            list_extend(rules, entry.value);
    }
    return rules;
}

static bool any_names(struct arena *arena, const struct value *patterns, const char *name)
{
    if (value_is(patterns, VALUE_TEXT))
        return matches(arena, patterns, name, REGEX_AT_START);
    for (size_t i = 0; value_is(patterns, VALUE_LIST) && i < patterns->count; i++) {
        if (value_is(patterns->items[i], VALUE_TEXT) && any_names(arena, patterns->items[i], name))
            return true;
    }
    return false;
}

bool permit_names(const struct value *rules, const char *name)
{
    return any_names(rules->arena, rules, name);
}

static void add_matching(const struct config *config, struct value *allowed, const struct value *expression)
{
    struct target_source source = {"compound", expression, NULL, config->nodegroups};
    struct error err;
    const struct target *target = target_parse(allowed->arena, &source, &err);
    const struct value *ids =
        target ? minions_matching(allowed->arena, config, target, UNKNOWN_DATA_FAILS, &err) : NULL;

    if (!ids)
        log_error("A rule in peer allows nothing: %s", err.text);
    for (size_t i = 0; ids && i < ids->count; i++)
        map_put(allowed, ids->items[i], value_null());
}

bool permit_call(const struct config *config, const struct value *rules, const char *function,
                 const struct value *minions)
{
    struct value *allowed = value_map(rules->arena);

    if (permit_names(rules, function))
        return true;
    for (size_t i = 0; i < rules->count; i++) {
        const struct value *rule = rules->items[i];

        for (size_t each = 0; value_is(rule, VALUE_MAP) && each < rule->count; each++) {
            if (any_names(rules->arena, rule->entries[each].value, function))
                add_matching(config, allowed, rule->entries[each].key);
        }
    }
    for (size_t i = 0; i < minions->count; i++) {
        if (!map_find(allowed, minions->items[i]))
            return false;
    }
    return minions->count != 0;
}

const char *permit_target_type(const char *type, struct error *err)
{
    if (strcmp(type, "pillar") == 0)
        return "pillar_exact";
    if (strcmp(type, "compound") == 0)
        return "compound_pillar_exact";
    if (strcmp(type, "pillar_pcre") != 0)
        return type;
    error_set(err, "a minion may not target by pillar_pcre");
    return NULL;
}

#include "store/access/rules.h"

#include "common/base/log.h"
#include "common/pattern/filter.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

static void add_rules(struct value *rules, const struct value *more)
{
    if (value_is(more, VALUE_LIST))
        list_extend(rules, more);
    else if (!value_is_none(more))
        list_append(rules, more);
}

static bool names_user(const struct value *pattern, const char *name)
{
    return value_truthy(pattern) && filter_allows(bytes_of(name), pattern, NULL);
}

struct value *rules_of_login(struct arena *arena, const struct config *config, const struct value *login)
{
    const struct value *entries = map_find(config->external_auth, map_get(login, "eauth"));
    const struct value *groups = map_get(login, "groups");
    struct value *rules = value_list(arena);
    bool is_named = false;

    for (size_t i = 0; value_is(entries, VALUE_MAP) && i < entries->count; i++) {
        struct entry entry = entries->entries[i];
        struct bytes key = bytes_of(value_str(arena, entry.key));

        if (bytes_is(key, "*") || bytes_starts_with(key, BYTES("^")))
            continue;
        if (bytes_ends_with(key, BYTES("%"))) {
            if (groups && list_contains(groups, value_string(arena, bytes_slice(key, 0, key.len - 1))))
                add_rules(rules, entry.value);
        } else if (names_user(entry.key, map_cstring(login, "name"))) {
            add_rules(rules, entry.value);
            is_named = true;
        }
    }
    if (!is_named || config->permissive_acl)
        add_rules(rules, map_get(entries, "*"));
    return rules;
}

struct value *rules_of_local_user(struct arena *arena, const struct config *config, const char *name)
{
    struct value *rules = value_list(arena);

    for (size_t i = 0; i < config->publisher_acl->count; i++) {
        if (names_user(config->publisher_acl->entries[i].key, name))
            add_rules(rules, config->publisher_acl->entries[i].value);
    }
    return rules;
}

struct caller caller_as_operator(struct arena *arena, const struct config *config, const char *name)
{
    bool is_held =
        config->sudo_acl && config->publisher_acl->count && bytes_starts_with(bytes_of(name), BYTES("sudo_"));

    return (struct caller){name, is_held ? rules_of_local_user(arena, config, name + strlen("sudo_")) : NULL};
}

static bool matches(struct arena *arena, const struct value *pattern, const char *text,
                    enum regex_anchor anchor)
{
    struct error err;
    struct regex *regex = regex_compile(arena, bytes_of(value_str(arena, pattern)), 0, &err);

    if (!regex)
        log_error("A rule in peer, peer_run or mine_get allows nothing: %s", err.text);
    return regex && regex_test(regex, bytes_of(text), anchor);
}

struct value *rules_of_minion(struct arena *arena, const struct value *option, const char *id)
{
    struct value *rules = value_list(arena);

    for (size_t i = 0; value_is(option, VALUE_MAP) && i < option->count; i++) {
        struct entry entry = option->entries[i];

        if (value_is(entry.value, VALUE_LIST) && matches(arena, entry.key, id, REGEX_WHOLE))
            list_extend(rules, entry.value);
    }
    return rules;
}

bool rules_name(const struct value *rules, const char *name)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (value_is(rules->items[i], VALUE_TEXT) &&
            matches(rules->arena, rules->items[i], name, REGEX_AT_START))
            return true;
    }
    return false;
}

const char *rules_target_type(const char *type, struct error *err)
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

#include "auth/rules.h"

#include "auth/patterns.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

static void add_rules(struct value *rules, const struct value *more)
{
    if (value_is(more, VALUE_LIST))
        list_extend(rules, more);
    else if (!value_is_none(more))
        list_append(rules, more);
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
        } else if (pattern_fits_user(arena, entry.key, map_cstring(login, "name"))) {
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
        if (pattern_fits_user(arena, config->publisher_acl->entries[i].key, name))
            add_rules(rules, config->publisher_acl->entries[i].value);
    }
    return rules;
}

struct caller caller_as_operator(struct arena *arena, const struct config *config, const char *name)
{
    bool is_held =
        config->sudo_acl && config->publisher_acl->count && bytes_starts_with(bytes_of(name), BYTES("sudo_"));

    return (struct caller){name, is_held ? rules_of_local_user(arena, config, name + strlen("sudo_")) : NULL,
                           is_held ? BACKEND_UNIX : NULL};
}

struct value *rules_of_minion(struct arena *arena, const struct value *option, const char *id)
{
    struct value *rules = value_list(arena);

    for (size_t i = 0; value_is(option, VALUE_MAP) && i < option->count; i++) {
        struct entry entry = option->entries[i];

        if (value_is(entry.value, VALUE_LIST) && pattern_fits_minion(arena, entry.key, id))
            list_extend(rules, entry.value);
    }
    return rules;
}

struct value *rules_of_peer(struct arena *arena, const struct config *config, const char *id)
{
    const struct value *listed = rules_of_minion(arena, config->peer, id);
    struct value *rules = value_list(arena);
    struct value *runners = value_map(arena);

    for (size_t i = 0; i < listed->count; i++) {
        const struct value *rule = listed->items[i];
        const struct value *head = rule->type == VALUE_MAP && rule->count ? rule->entries[0].key : rule;

        if (!bytes_starts_with(value_content(head), BYTES("@")))
            list_append(rules, rule);
    }
    map_set(runners, "@runner", rules_of_minion(arena, config->peer_run, id));
    list_append(rules, runners);
    return rules;
}

bool rules_name(const struct value *rules, const char *name)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (pattern_fits_function(rules->arena, rules->items[i], name))
            return true;
    }
    return false;
}

/* `key:*` tells only that there is such a key. */
static bool has_pattern(struct bytes text)
{
    return glob_has_wildcards(bytes_ends_with(text, BYTES(":*")) ? bytes_slice(text, 0, text.len - 1) : text);
}

bool rules_target_guesses(struct arena *arena, const char *type, const struct value *tgt)
{
    bool is_list = value_is(tgt, VALUE_LIST);
    struct error err;

    if (strncmp(type, "compound", strlen("compound")) != 0)
        return strcmp(type, "pillar_pcre") == 0 ||
               (strcmp(type, "pillar") == 0 && has_pattern(bytes_of(value_str(arena, tgt))));

    struct regex *matcher = regex_compile(
        arena, is_list ? BYTES("(?s)\\b([IJ]).?@(.*)") : BYTES("\\b([IJ])\\S?@(\\S*)"), 0, &err);

    for (size_t i = 0; i < (is_list ? tgt->count : 1); i++) {
        enum regex_result found = regex_find(
            matcher, bytes_of(value_str(arena, is_list ? tgt->items[i] : tgt)), REGEX_ANYWHERE, &err);

        while (found == REGEX_FOUND && bytes_is(regex_group(matcher, 1), "I") &&
               !has_pattern(regex_group(matcher, 2)))
            found = regex_find_next(matcher, &err);
        if (found != REGEX_MISSED)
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

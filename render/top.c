#include "render/top.h"

#include <stdlib.h>

#include "common/base/nearest.h"
#include "common/value/merge.h"
#include "common/value/print.h"

static struct value *as_text(struct arena *arena, const struct value *scalar)
{
    return value_text(arena, value_str(arena, scalar));
}

struct value *top_environments_in_order(struct arena *arena, const struct config *config,
                                        const struct value *served)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < config->file_roots->count; i++) {
        const struct value *name = as_text(arena, config->file_roots->entries[i].key);

        if (list_contains(served, name))
            list_append(names, name);
    }
    list_add_missing(names, served);
    return names;
}

static bool add_targets(struct value *targets, const struct value *more, struct error *err)
{
    for (size_t i = 0; i < more->count; i++) {
        struct entry target = more->entries[i];
        struct value *items = value_list(targets->arena);

        if (target.value->type == VALUE_LIST)
            list_extend(items, target.value);
        else if (target.value->type == VALUE_TEXT)
            list_append(items, target.value);
        else if (target.value->type != VALUE_NULL)
            return error_set(err, "the target '%s' must hold a list of SLS names, not a %s",
                             value_str(targets->arena, target.key), value_type_name(target.value));
        for (size_t j = 0; j < items->count; j++) {
            const struct value *item = items->items[j];

            /* As the name of an SLS, it would leave the target to another matcher, which finds no minion. */
            if (item->type == VALUE_TEXT && bytes_starts_with(item->text, BYTES("match:")))
                return error_set(err, "'%s' under the target '%s' needs a plain space after its colon",
                                 item->text.data, value_str(targets->arena, target.key));
        }
        map_put(targets, as_text(targets->arena, target.key), items);
    }
    return true;
}

bool top_add(struct value *top, const struct value *file, struct error *err)
{
    if (file->type != VALUE_MAP)
        return error_set(err, "expected environments, as in 'base:', but the file holds a %s",
                         value_type_name(file));
    for (size_t i = 0; i < file->count; i++) {
        const struct value *saltenv = as_text(top->arena, file->entries[i].key);
        const struct value *targets = file->entries[i].value;

        if (value_is_text(saltenv, "include") || !value_truthy(targets))
            continue;
        if (targets->type != VALUE_MAP)
            return error_set(err, "the environment '%s' must hold targets, as in \"'*':\", not a %s",
                             saltenv->text.data, value_type_name(targets));
        if (!add_targets(map_within(top, saltenv->text.data), targets, err))
            return false;
    }
    return true;
}

/* The last one counts. */
static const struct value *setting_in(const struct value *items, const char *name)
{
    for (size_t i = items->count; i-- > 0;) {
        if (map_get(items->items[i], name))
            return map_get(items->items[i], name);
    }
    return NULL;
}

static bool is_name(const struct value *item)
{
    return item->type == VALUE_TEXT || item->type == VALUE_INT;
}

/* The positions of the targets, as pairs of `order` and position, so that the sort is stable. */
static struct value *ranks_of(struct arena *arena, const struct value *targets)
{
    struct value *ranks = value_list(arena);

    for (size_t i = 0; i < targets->count; i++) {
        const struct value *order = setting_in(targets->entries[i].value, "order");
        struct value *rank = value_list(arena);

        list_append(rank, value_int(arena, order ? strtoll(value_str(arena, order), NULL, 10) : 0));
        list_append(rank, value_int(arena, (int64_t)i));
        list_append(ranks, rank);
    }
    list_sort(ranks);
    return ranks;
}

static struct entry ranked(const struct value *targets, const struct value *rank)
{
    return targets->entries[rank->items[1]->integer];
}

static struct value *match_and_names(struct arena *arena, const struct value *items)
{
    struct value *kept = value_list(arena);

    for (size_t i = 0; i < items->count; i++) {
        if (map_get(items->items[i], "match"))
            list_insert(kept, 0, items->items[i]);
        else if (is_name(items->items[i]))
            list_append(kept, items->items[i]);
    }
    return kept;
}

struct value *top_ordered(struct arena *arena, const struct value *top)
{
    struct value *ordered = value_map(arena);

    for (size_t i = 0; i < top->count; i++) {
        const struct value *ranks = ranks_of(arena, top->entries[i].value);

        for (size_t j = 0; j < ranks->count; j++) {
            struct entry target = ranked(top->entries[i].value, ranks->items[j]);

            map_put(map_within(ordered, top->entries[i].key->text.data), target.key,
                    match_and_names(arena, target.value));
        }
    }
    return ordered;
}

struct target *top_target(struct arena *arena, struct entry entry, const struct value *nodegroups,
                          struct error *err)
{
    const struct value *matcher = setting_in(entry.value, "match");
    struct target_source source = {matcher ? value_str(arena, matcher) : "compound", entry.key, NULL,
                                   nodegroups};
    struct target *target = target_parse(arena, &source, err);

    if (!target)
        error_format_prefix(err, "the target '%s'", value_str(arena, entry.key));
    return target;
}

bool top_needs_pillar(struct arena *arena, const struct value *top, const struct value *nodegroups)
{
    struct error reported_later;

    for (size_t i = 0; i < top->count; i++) {
        const struct value *targets = top->entries[i].value;

        for (size_t j = 0; j < targets->count; j++) {
            const struct target *target = top_target(arena, targets->entries[j], nodegroups, &reported_later);

            if (target && target_needs_pillar(target))
                return true;
        }
    }
    return false;
}

/* A mistyped `match` leaves the target to another matcher, which finds no minion. */
static bool stands_for_match(struct arena *arena, struct entry setting)
{
    struct nearest key = {value_str(arena, setting.key)};

    nearest_offer(&key, "match");
    return key.best || target_type_letter(value_content(setting.value).data);
}

/* What is neither a name nor a setting would be passed over. That harms only the minions that match. */
static bool check_items(struct arena *arena, struct entry target, bool matches, struct error *err)
{
    static const char *const settings[] = {"match", "order", "ignore_missing", NULL};

    for (size_t i = 0; i < target.value->count; i++) {
        const struct value *item = target.value->items[i];
        const struct value *other = item->type == VALUE_MAP ? map_other_key(item, settings) : item;

        if (is_name(item) || value_is_none(other))
            continue;
        if (matches || (other != item && stands_for_match(arena, (struct entry){(struct value *)other,
                                                                                map_find(item, other)})))
            return error_set(err,
                             "'%s' under the target '%s' is no SLS name, nor match, order or ignore_missing",
                             value_str(arena, other), target.key->text.data);
    }
    return true;
}

static void add_names(struct value *names, const struct value *items)
{
    bool optional = value_truthy(setting_in(items, "ignore_missing"));

    for (size_t i = 0; i < items->count; i++) {
        const struct value *name = is_name(items->items[i]) ? as_text(names->arena, items->items[i]) : NULL;

        if (name)
            map_put(names, name, value_bool(optional || value_truthy(map_find(names, name))));
    }
}

struct value *top_matches(struct arena *arena, const struct value *top, const struct target_subject *subject,
                          const struct value *nodegroups, struct error *err)
{
    struct value *matches = value_map(arena);

    for (size_t i = 0; i < top->count; i++) {
        const struct value *ranks = ranks_of(arena, top->entries[i].value);

        for (size_t j = 0; j < ranks->count; j++) {
            struct entry target = ranked(top->entries[i].value, ranks->items[j]);
            const struct target *parsed = top_target(arena, target, nodegroups, err);
            bool is_meant = parsed && target_matches(parsed, subject);

            if (!parsed || !check_items(arena, target, is_meant, err))
                return NULL;
            if (is_meant)
                add_names(map_within(matches, top->entries[i].key->text.data), target.value);
        }
    }
    return matches;
}

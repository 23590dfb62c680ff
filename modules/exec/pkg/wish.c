#include "modules/exec/pkg/wish.h"

#include <unistd.h>

#include "common/pattern/glob.h"
#include "modules/exec/admin/source.h"

static bool add_wish(const struct stock *stock, struct wishes *wishes, const char *name,
                     const char *conditions)
{
    const char *equals = strchr(name, '=');

    if (equals && !conditions) {
        conditions = equals + 1;
        name = str_before(stock->call->arena, name, "=");
    }
    if (call_bool(stock->call, "normalize"))
        name = manager_normalize(stock->manager, stock->call, name);
    wishes->items[wishes->count++] = (struct wish){name, conditions && *conditions ? conditions : NULL};
    return tool_check_name(stock->call, name);
}

/* A manager knows a package file by its suffix, which a URL need not have. */
static const char *with_suffix(const struct stock *stock, const char *name, const char *path)
{
    struct call *call = stock->call;

    if (str_ends(path, stock->manager->file_suffix))
        return path;

    const char *copy = arena_printf(call->arena, "%s/%s%s", call->host->config->cachedir,
                                    str_translated(call->arena, name, '/', '_'), stock->manager->file_suffix);

    unlink(copy);
    return symlink(path, copy) == 0 || error_errno(call->err, "cannot create %s", copy) ? copy : NULL;
}

static bool fetch_file(const struct stock *stock, struct wish *wish, const char *url)
{
    const char *path = source_fetch(stock->call, &(struct download){url});

    wish->file = path ? with_suffix(stock, wish->name, path) : NULL;
    wish->version = wish->file ? stock->manager->file_version(stock->call, wish->file) : NULL;
    wish->conditions = wish->version;
    return wish->version || error_prefix(stock->call->err, "Unable to cache the package %s", wish->name);
}

static bool add_listed(const struct stock *stock, struct wishes *wishes, const struct value *item,
                       bool is_source)
{
    struct arena *arena = stock->call->arena;
    bool is_pair = value_is(item, VALUE_MAP) && item->count == 1;
    const char *detail = is_pair ? str_of(arena, item->entries[0].value) : NULL;

    if (is_source ? !detail : !is_pair && !value_is_string(item))
        return error_set(stock->call->err, "Invalidly formatted '%s' parameter: %s",
                         is_source ? "sources" : "pkgs", value_repr(arena, item));
    return add_wish(stock, wishes, is_pair ? key_at(item, 0) : item->text.data, detail) &&
           (!is_source || fetch_file(stock, &wishes->items[wishes->count - 1], detail));
}

/* A map of several names is a list of pairs. */
static struct value *one_pair_each(struct arena *arena, const struct value *items)
{
    struct value *pairs = value_list(arena);

    for (size_t i = 0; i < items->count; i++) {
        const struct value *item = items->items[i];

        if (item->type != VALUE_MAP)
            list_append(pairs, item);
        for (size_t j = 0; item->type == VALUE_MAP && j < item->count; j++)
            list_append(pairs, MAP_PICK(arena, item, key_at(item, j)));
    }
    return pairs;
}

struct wishes *wishes_read(const struct stock *stock, const struct value *sources)
{
    struct call *call = stock->call;
    const struct value *epochs = call_given(call, "ignore_epoch");
    bool from_files = value_truthy(sources);
    const struct value *listed = from_files ? sources : call_given(call, "pkgs");
    const struct value *items = listed ? one_pair_each(call->arena, listed) : NULL;
    struct wishes *wishes = wishes_none_of(
        call->arena, &(struct wishes){.count = items ? items->count : 1, {stock->manager->order}});
    bool ok = !from_files || !call_bool(call, "pkgs") ||
              error_set(call->err, "Only one of \"pkgs\" and \"sources\" is permitted.");

    if (epochs)
        wishes->rules.epochs = value_truthy(epochs) ? EPOCH_NEVER : EPOCH_ALWAYS;
    if (!items && call_given(call, "name"))
        ok = add_wish(stock, wishes, call_cstring(call, "name"), call_cstring(call, "version"));
    for (size_t i = 0; ok && items && i < items->count; i++)
        ok = add_listed(stock, wishes, items->items[i], from_files);
    return ok ? wishes : NULL;
}

struct wishes *wishes_none_of(struct arena *arena, const struct wishes *all)
{
    struct wishes *none = arena_alloc(arena, sizeof *none);

    *none = (struct wishes){arena_array(arena, all->count, sizeof *none->items), 0, all->rules};
    return none;
}

struct value *wishes_names(struct arena *arena, const struct wishes *wishes)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < wishes->count; i++)
        list_append_text(names, wishes->items[i].name);
    return names;
}

/* The last of `versions` that meets the conditions, or NULL. */
static const char *newest_meeting(struct arena *arena, const struct value *versions, const char *conditions,
                                  const struct version_rules *rules)
{
    for (size_t i = versions ? versions->count : 0; i-- > 0;) {
        if (!conditions || version_meets(arena, word_at(versions, i), conditions, rules))
            return word_at(versions, i);
    }
    return NULL;
}

struct wishes *wishes_select(const struct stock *stock, const struct wishes *wishes, bool met)
{
    struct wishes *selected = wishes_none_of(stock->call->arena, wishes);

    for (size_t i = 0; i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];
        bool is_met = newest_meeting(stock->call->arena, map_get(stock->installed, wish->name),
                                     wish->conditions, &wishes->rules);

        if (is_met == met)
            selected->items[selected->count++] = *wish;
    }
    return selected;
}

bool wishes_resolve_latest(const struct stock *stock, struct wishes *wishes)
{
    struct value *names = value_list(stock->call->arena);

    for (size_t i = 0; i < wishes->count; i++) {
        if (str_is(wishes->items[i].conditions, "latest"))
            list_append_text(names, wishes->items[i].name);
    }

    const struct value *offers =
        !names->count || stock_refresh_if_due(stock) ? stock_offers(stock, names) : NULL;

    for (size_t i = 0; offers && i < wishes->count; i++) {
        struct wish *wish = &wishes->items[i];
        const char *newer = stock_newer(stock, offers, wish->name);

        if (str_is(wish->conditions, "latest"))
            wish->conditions = *newer ? newer : NULL;
    }
    return offers;
}

static void choose_version(struct arena *arena, struct wish *wish, const struct value *offer,
                           const struct version_rules *rules)
{
    /* Later versions will do once they are installed, but the one that is asked for comes first. */
    struct version_rules exact = {rules->order, rules->epochs};
    const struct value *candidate = words_from(arena, map_get(offer, "candidate"));

    /* The candidate honours pins, so it goes before a newer version. */
    wish->version = newest_meeting(arena, candidate, wish->conditions, &exact);
    if (!wish->version && wish->conditions)
        wish->version = newest_meeting(arena, map_get(offer, "versions"), wish->conditions, &exact);
    if (!wish->version)
        wish->version = newest_meeting(arena, candidate, wish->conditions, rules);
}

bool wishes_choose_versions(const struct stock *stock, struct wishes *wishes)
{
    struct arena *arena = stock->call->arena;

    if (wishes->count && wishes->items[0].file)
        return true;

    const struct value *offers = stock_offers(stock, wishes_names(arena, wishes));

    for (size_t i = 0; offers && i < wishes->count; i++)
        choose_version(arena, &wishes->items[i], map_get(offers, wishes->items[i].name), &wishes->rules);
    return offers;
}

bool wishes_have_conditions(const struct wishes *wishes)
{
    for (size_t i = 0; i < wishes->count; i++) {
        if (wishes->items[i].conditions)
            return true;
    }
    return false;
}

static bool install_targets(const struct stock *stock, struct wishes *wishes, bool again)
{
    struct call *call = stock->call;
    struct value *targets = value_list(call->arena);

    if (wishes_have_conditions(wishes) && !wishes_choose_versions(stock, wishes))
        return false;
    for (size_t i = 0; i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];

        if (wish->file || !wish->conditions)
            list_append_text(targets, wish->file ? wish->file : wish->name);
        else if (wish->version)
            list_append_text(targets, stock->manager->pin(call, wish->name, wish->version));
        else
            return error_set(call->err, "No version of %s matching '%s' could be found", wish->name,
                             wish->conditions);
    }
    return !targets->count || stock->manager->install(call, targets, again);
}

/* It goes on after a failure, so that no hold stays lifted. */
static bool set_each_held(const struct stock *stock, const struct value *names, bool held)
{
    bool ok = true;

    for (size_t i = 0; i < names->count; i++)
        ok &= stock_set_held(stock, word_at(names, i), held);
    return ok;
}

bool wishes_install(struct stock *stock, struct wishes *wishes, bool again)
{
    struct arena *arena = stock->call->arena;
    bool lifts = stock->manager->lifts_holds || call_bool(stock->call, "update_holds");
    const struct value *holds = lifts ? stock_holds(stock) : value_list(arena);

    if (!holds || !stock_refresh_if_due(stock))
        return false;

    const struct value *names = wishes_names(arena, wishes);
    const struct value *lifted = words_without(names, words_without(names, holds));
    bool ok = set_each_held(stock, lifted, false) &&
              install_targets(stock, again ? wishes_select(stock, wishes, false) : wishes, false) &&
              (!again || install_targets(stock, wishes_select(stock, wishes, true), true));

    return stock_recount(stock, set_each_held(stock, lifted, true) && ok);
}

/* Adds {name: its newest version that the wish means}. */
static void add_matches(struct value *found, const struct value *packages, const struct wish *wish,
                        const struct version_rules *rules)
{
    const struct value *names = glob_has_wildcards(bytes_of(wish->name)) ? map_keys(found->arena, packages)
                                                                         : WORDS(found->arena, wish->name);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = word_at(names, i);
        const char *version =
            glob_matches(bytes_of(wish->name), bytes_of(name))
                ? newest_meeting(found->arena, map_get(packages, name), wish->conditions, rules)
                : NULL;

        if (version)
            map_set(found, name, wish->conditions ? value_text(found->arena, version) : value_null());
    }
}

static struct value *removable(const struct stock *stock, const struct wishes *wishes, bool purge)
{
    struct value *found = value_map(stock->call->arena);

    for (size_t i = 0; i < wishes->count; i++) {
        add_matches(found, stock->installed, &wishes->items[i], &wishes->rules);
        if (purge)
            add_matches(found, stock->removed, &wishes->items[i], &wishes->rules);
    }
    return map_sorted(stock->call->arena, found);
}

struct value *wishes_removable(const struct stock *stock, const struct wishes *wishes, bool purge)
{
    return map_keys(stock->call->arena, removable(stock, wishes, purge));
}

bool wishes_remove(struct stock *stock, const struct wishes *wishes, bool purge)
{
    const struct value *found = removable(stock, wishes, purge);
    struct value *targets = value_list(stock->call->arena);

    for (size_t i = 0; i < found->count; i++) {
        const char *name = key_at(found, i);
        const char *version = map_cstring(found, name);
        /* Of a kernel, dnf keeps several versions. */
        bool is_one_of_several = version && strchr(stock_version(stock, name), ',');

        list_append_text(targets, is_one_of_several ? stock->manager->pin(stock->call, name, version) : name);
    }
    return !targets->count || stock_recount(stock, stock->manager->remove(stock->call, targets, purge));
}

#include "system/pkg/wish.h"

#include <unistd.h>

#include "common/pattern/glob.h"
#include "system/file/fetch.h"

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
    const char *path = source_fetch(
        stock->call, &(struct download){url, .unverified = !call_bool(stock->call, "verify_ssl")});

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
    bool wants_none = call_leaves_none(call, "pkgs") || value_is(sources, VALUE_LIST);
    const struct value *items = listed       ? one_pair_each(call->arena, listed)
                                : wants_none ? value_list(call->arena)
                                             : NULL;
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
        const char *name = manager_normalize(stock->manager, stock->call, wish->name);
        bool is_met = newest_meeting(stock->call->arena, map_get(stock->installed, name), wish->conditions,
                                     &wishes->rules);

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
        !names->count || stock_refresh_if_due(stock) ? stock_candidates(stock, names) : NULL;

    for (size_t i = 0; offers && i < wishes->count; i++) {
        struct wish *wish = &wishes->items[i];
        const char *newer = stock_newer(stock, offers, wish->name);

        if (str_is(wish->conditions, "latest"))
            wish->conditions = wish->version = *newer ? newer : NULL;
    }
    return offers;
}

/* Those without a version yet; with `conditional`, only if they have conditions. */
static struct value *undecided(struct arena *arena, const struct wishes *wishes, bool conditional)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < wishes->count; i++) {
        if (!wishes->items[i].version && (!conditional || wishes->items[i].conditions))
            list_append_text(names, wishes->items[i].name);
    }
    return names;
}

static bool choose_among(const struct stock *stock, struct wishes *wishes, const struct value *offers,
                         bool allow_updates)
{
    struct arena *arena = stock->call->arena;
    struct version_rules rules = {wishes->rules.order, wishes->rules.epochs, allow_updates};

    for (struct wish *wish = wishes->items; offers && wish < wishes->items + wishes->count; wish++) {
        const struct value *offer =
            map_get(offers, manager_normalize(stock->manager, stock->call, wish->name));

        if (!wish->version)
            wish->version = newest_meeting(arena, words_from(arena, offer), wish->conditions, &rules);
    }
    return offers;
}

/*
 * The candidate honours pins and priorities, so it goes before a newer version. Later versions will do once
 * they are installed, but the one that is asked for comes first.
 */
bool wishes_choose_versions(const struct stock *stock, struct wishes *wishes)
{
    struct arena *arena = stock->call->arena;
    const struct value *candidates = stock_candidates(stock, undecided(arena, wishes, false));

    return choose_among(stock, wishes, candidates, false) &&
           choose_among(stock, wishes, stock_versions(stock, undecided(arena, wishes, true), false), false) &&
           choose_among(stock, wishes, candidates, wishes->rules.allow_updates);
}

bool wishes_have_conditions(const struct wishes *wishes)
{
    for (size_t i = 0; i < wishes->count; i++) {
        if (wishes->items[i].conditions)
            return true;
    }
    return false;
}

/* dnf would let lib.i686 pass for lib. */
static const char *exact_name(const struct stock *stock, const struct wishes *wishes, const char *name)
{
    struct arena *arena = stock->call->arena;
    const char *own = map_cstring(stock->call->host->grains, "osarch");

    if (!stock->manager->bare_name_is_any || !own)
        return name;

    struct value *others = wishes_names(arena, wishes);

    list_extend(others, map_keys(arena, stock->installed));
    for (size_t i = 0; i < others->count; i++) {
        const char *other = word_at(others, i);

        if (str_starts(other, name) && !str_is(other, name) &&
            str_is(manager_bare_name(stock->manager, arena, other), name))
            return arena_printf(arena, "%s%c%s", name, stock->manager->architecture_mark, own);
    }
    return name;
}

static bool install_targets(const struct stock *stock, struct wishes *wishes, bool again)
{
    struct call *call = stock->call;
    struct value *targets = value_list(call->arena);

    if (wishes_have_conditions(wishes) && !wishes_choose_versions(stock, wishes))
        return false;
    for (size_t i = 0; i < wishes->count; i++) {
        const struct wish *wish = &wishes->items[i];
        const char *name = exact_name(stock, wishes, wish->name);

        if (wish->file || !wish->conditions)
            list_append_text(targets, wish->file ? wish->file : name);
        else if (wish->version)
            list_append_text(targets, stock->manager->pin(call, name, wish->version));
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

/* The holds on these packages. */
static const struct value *holds_on(const struct stock *stock, const struct wishes *wishes)
{
    const struct value *holds = stock_holds(stock);
    struct value *names = value_list(stock->call->arena);

    for (size_t i = 0; holds && i < wishes->count; i++) {
        const char *name = stock_hold_name(stock, wishes->items[i].name);

        WORDS_ADD(names, words_have(holds, name) ? name : NULL);
    }
    return holds ? words_distinct(names) : NULL;
}

/* All that dnf says of a held package is that it finds no match. */
static void explain_holds(const struct stock *stock, const struct wishes *wishes)
{
    struct error cause = *stock->call->err;
    const struct value *held = holds_on(stock, wishes);

    *stock->call->err = cause;
    if (value_truthy(held))
        error_format_prefix(stock->call->err,
                            "these packages are being held, and update_holds is not set: %s",
                            words_join(held, ", "));
}

bool wishes_install(struct stock *stock, struct wishes *wishes, bool again)
{
    bool lifts = stock->manager->lifts_holds || call_bool(stock->call, "update_holds");
    const struct value *lifted = lifts ? holds_on(stock, wishes) : value_list(stock->call->arena);

    if (!lifted || !stock_refresh_if_due(stock))
        return false;

    bool ok = set_each_held(stock, lifted, false) &&
              install_targets(stock, again ? wishes_select(stock, wishes, false) : wishes, false) &&
              (!again || install_targets(stock, wishes_select(stock, wishes, true), true));

    if (!ok && !lifts)
        explain_holds(stock, wishes);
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

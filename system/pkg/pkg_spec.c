#include "system/pkg/pkg_spec.h"

#include <unistd.h>

#include "common/pattern/glob.h"
#include "system/file/fetch.h"

static bool add_pkg_spec(const struct pkg_db *db, struct pkg_specs *specs, const char *name,
                         const char *conditions)
{
    const char *equals = strchr(name, '=');

    if (equals && !conditions) {
        conditions = equals + 1;
        name = str_before(db->call->arena, name, "=");
    }
    if (call_bool(db->call, "normalize"))
        name = pkg_manager_normalize(db->manager, db->call, name);
    specs->items[specs->count++] = (struct pkg_spec){name, conditions && *conditions ? conditions : NULL};
    return tool_check_name(db->call, name);
}

/* A manager knows a package file by its suffix, which a URL need not have. */
static const char *with_suffix(const struct pkg_db *db, const char *name, const char *path)
{
    struct call *call = db->call;

    if (str_ends(path, db->manager->file_suffix))
        return path;

    const char *copy = arena_printf(call->arena, "%s/%s%s", call->host->config->cachedir,
                                    str_translated(call->arena, name, '/', '_'), db->manager->file_suffix);

    unlink(copy);
    return symlink(path, copy) == 0 || error_errno(call->err, "cannot create %s", copy) ? copy : NULL;
}

static bool fetch_package(const struct pkg_db *db, struct pkg_spec *spec, const char *url)
{
    const char *path =
        fetch_file(db->call, &(struct download){url, .unverified = !call_bool(db->call, "verify_ssl")});

    spec->file = path && PKG_MANAGER_HAS(db->manager, db->call, file_suffix)
                     ? with_suffix(db, spec->name, path)
                     : NULL;
    spec->version = spec->file ? PKG_MANAGER_CALL(db->manager, file_version, db->call, spec->file) : NULL;
    spec->conditions = spec->version;
    return spec->version || error_prefix(db->call->err, "Unable to cache the package %s", spec->name);
}

static bool add_listed(const struct pkg_db *db, struct pkg_specs *specs, const struct value *item,
                       bool is_source)
{
    struct arena *arena = db->call->arena;
    bool is_pair = value_is(item, VALUE_MAP) && item->count == 1;
    const char *detail = is_pair ? str_of(arena, item->entries[0].value) : NULL;

    if (is_source ? !detail : !is_pair && !value_is_string(item))
        return error_set(db->call->err, "Invalidly formatted '%s' parameter: %s",
                         is_source ? "sources" : "pkgs", value_repr(arena, item));
    return add_pkg_spec(db, specs, is_pair ? map_key_text(item, 0) : item->text.data, detail) &&
           (!is_source || fetch_package(db, &specs->items[specs->count - 1], detail));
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
            list_append(pairs, MAP_PICK(arena, item, map_key_text(item, j)));
    }
    return pairs;
}

struct pkg_specs *pkg_specs_read(const struct pkg_db *db, const struct value *sources)
{
    struct call *call = db->call;
    const struct value *epochs = call_given(call, "ignore_epoch");
    bool from_files = value_truthy(sources);
    const struct value *listed = from_files ? sources : call_given(call, "pkgs");
    bool wants_none = call_leaves_none(call, "pkgs") || value_is(sources, VALUE_LIST);
    const struct value *items = listed       ? one_pair_each(call->arena, listed)
                                : wants_none ? value_list(call->arena)
                                             : NULL;
    struct pkg_specs *specs = pkg_specs_none_of(
        call->arena, &(struct pkg_specs){.count = items ? items->count : 1, {db->manager->order}});
    bool ok = !from_files || !call_bool(call, "pkgs") ||
              error_set(call->err, "pkgs and sources exclude each other");

    if (epochs)
        specs->rules.epochs = value_truthy(epochs) ? EPOCH_NEVER : EPOCH_ALWAYS;
    if (!items && call_given(call, "name"))
        ok = add_pkg_spec(db, specs, call_cstring(call, "name"), call_cstring(call, "version"));
    for (size_t i = 0; ok && items && i < items->count; i++)
        ok = add_listed(db, specs, items->items[i], from_files);
    return ok ? specs : NULL;
}

struct pkg_specs *pkg_specs_none_of(struct arena *arena, const struct pkg_specs *all)
{
    struct pkg_specs *none = arena_alloc(arena, sizeof *none);

    *none = (struct pkg_specs){arena_array(arena, all->count, sizeof *none->items), 0, all->rules};
    return none;
}

struct value *pkg_specs_names(struct arena *arena, const struct pkg_specs *specs)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < specs->count; i++)
        list_append_text(names, specs->items[i].name);
    return names;
}

/* The last of `versions` that meets the conditions, or NULL. */
static const char *newest_meeting(struct arena *arena, const struct value *versions, const char *conditions,
                                  const struct version_rules *rules)
{
    for (size_t i = versions ? versions->count : 0; i-- > 0;) {
        if (!conditions || version_meets(arena, strlist_at(versions, i), conditions, rules))
            return strlist_at(versions, i);
    }
    return NULL;
}

struct pkg_specs *pkg_specs_select(const struct pkg_db *db, const struct pkg_specs *specs, bool met)
{
    struct pkg_specs *selected = pkg_specs_none_of(db->call->arena, specs);

    for (size_t i = 0; i < specs->count; i++) {
        const struct pkg_spec *spec = &specs->items[i];
        const char *name = pkg_manager_normalize(db->manager, db->call, spec->name);
        bool is_met =
            newest_meeting(db->call->arena, map_get(db->installed, name), spec->conditions, &specs->rules);

        if (is_met == met)
            selected->items[selected->count++] = *spec;
    }
    return selected;
}

bool pkg_specs_resolve_latest(const struct pkg_db *db, struct pkg_specs *specs)
{
    struct value *names = value_list(db->call->arena);

    for (size_t i = 0; i < specs->count; i++) {
        if (str_is(specs->items[i].conditions, "latest"))
            list_append_text(names, specs->items[i].name);
    }

    const struct value *offers =
        !names->count || pkg_db_refresh_if_due(db) ? pkg_db_candidates(db, names) : NULL;

    for (size_t i = 0; offers && i < specs->count; i++) {
        struct pkg_spec *spec = &specs->items[i];
        const char *newer = pkg_db_newer(db, offers, spec->name);

        if (str_is(spec->conditions, "latest"))
            spec->conditions = spec->version = *newer ? newer : NULL;
    }
    return offers;
}

/* The specs without a version yet; with `conditional`, only those with conditions. */
static struct value *undecided(struct arena *arena, const struct pkg_specs *specs, bool conditional)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < specs->count; i++) {
        if (!specs->items[i].version && (!conditional || specs->items[i].conditions))
            list_append_text(names, specs->items[i].name);
    }
    return names;
}

static bool choose_among(const struct pkg_db *db, struct pkg_specs *specs, const struct value *offers,
                         bool allow_updates)
{
    struct arena *arena = db->call->arena;
    struct version_rules rules = {specs->rules.order, specs->rules.epochs, allow_updates};

    for (struct pkg_spec *spec = specs->items; offers && spec < specs->items + specs->count; spec++) {
        const struct value *offer = map_get(offers, pkg_manager_normalize(db->manager, db->call, spec->name));

        if (!spec->version)
            spec->version = newest_meeting(arena, strlist_from(arena, offer), spec->conditions, &rules);
    }
    return offers;
}

/*
 * The candidate honours pins and priorities, so it goes before a newer version. Later versions will do once
 * they are installed, but the one that is asked for comes first.
 */
bool pkg_specs_choose_versions(const struct pkg_db *db, struct pkg_specs *specs)
{
    struct arena *arena = db->call->arena;
    const struct value *candidates = pkg_db_candidates(db, undecided(arena, specs, false));

    return choose_among(db, specs, candidates, false) &&
           choose_among(db, specs, pkg_db_versions(db, undecided(arena, specs, true), false), false) &&
           choose_among(db, specs, candidates, specs->rules.allow_updates);
}

bool pkg_specs_have_conditions(const struct pkg_specs *specs)
{
    for (size_t i = 0; i < specs->count; i++) {
        if (specs->items[i].conditions)
            return true;
    }
    return false;
}

/* dnf would let lib.i686 pass for lib. */
static const char *exact_name(const struct pkg_db *db, const struct pkg_specs *specs, const char *name)
{
    struct arena *arena = db->call->arena;
    const char *own = map_cstring(db->call->host->grains, "osarch");

    if (!db->manager->bare_name_is_any || !own)
        return name;

    struct value *others = pkg_specs_names(arena, specs);

    list_extend(others, map_keys(arena, db->installed));
    for (size_t i = 0; i < others->count; i++) {
        const char *other = strlist_at(others, i);

        if (str_starts(other, name) && !str_is(other, name) &&
            str_is(pkg_manager_bare_name(db->manager, arena, other), name))
            return arena_printf(arena, "%s%c%s", name, db->manager->architecture_mark, own);
    }
    return name;
}

static bool install_targets(const struct pkg_db *db, struct pkg_specs *specs, bool again)
{
    struct call *call = db->call;
    struct value *targets = value_list(call->arena);

    if (pkg_specs_have_conditions(specs) && !pkg_specs_choose_versions(db, specs))
        return false;
    for (size_t i = 0; i < specs->count; i++) {
        const struct pkg_spec *spec = &specs->items[i];
        const char *name = exact_name(db, specs, spec->name);

        if (spec->file || !spec->conditions)
            list_append_text(targets, spec->file ? spec->file : name);
        else if (!PKG_MANAGER_HAS(db->manager, call, pin))
            return false;
        else if (spec->version)
            list_append_text(targets, db->manager->pin(call, name, spec->version));
        else
            return error_set(call->err, "No version of %s matching '%s' could be found", spec->name,
                             spec->conditions);
    }
    return !targets->count || PKG_MANAGER_CALL(db->manager, install, call, &db->options, targets, again);
}

/* It goes on after a failure, so that no hold stays lifted. */
static bool set_each_held(const struct pkg_db *db, const struct value *names, bool held)
{
    bool ok = true;

    for (size_t i = 0; i < names->count; i++)
        ok &= pkg_db_set_held(db, strlist_at(names, i), held);
    return ok;
}

/* The holds on these packages. */
static const struct value *holds_on(const struct pkg_db *db, const struct pkg_specs *specs)
{
    const struct value *holds = pkg_db_holds(db);
    struct value *names = value_list(db->call->arena);

    for (size_t i = 0; holds && i < specs->count; i++) {
        const char *name = pkg_db_hold_name(db, specs->items[i].name);

        STRLIST_ADD(names, strlist_has(holds, name) ? name : NULL);
    }
    return holds ? strlist_distinct(names) : NULL;
}

/* All that dnf says of a held package is that it finds no match. */
static void explain_holds(const struct pkg_db *db, const struct pkg_specs *specs)
{
    struct error cause = *db->call->err;
    const struct value *held = holds_on(db, specs);

    *db->call->err = cause;
    if (value_truthy(held))
        error_format_prefix(db->call->err, "these packages are being held, and update_holds is not set: %s",
                            strlist_join(held, ", "));
}

bool pkg_specs_install(struct pkg_db *db, struct pkg_specs *specs, bool again)
{
    bool lifts = db->manager->lifts_holds || db->options.update_holds;
    const struct value *lifted = lifts ? holds_on(db, specs) : value_list(db->call->arena);

    if (!lifted || !pkg_db_refresh_if_due(db))
        return false;

    bool ok = set_each_held(db, lifted, false) &&
              install_targets(db, again ? pkg_specs_select(db, specs, false) : specs, false) &&
              (!again || install_targets(db, pkg_specs_select(db, specs, true), true));

    if (!ok && !lifts)
        explain_holds(db, specs);
    return pkg_db_reread(db, set_each_held(db, lifted, true) && ok);
}

/* Adds {name: its newest version that the spec means}. */
static void add_matches(struct value *found, const struct value *packages, const struct pkg_spec *spec,
                        const struct version_rules *rules)
{
    const struct value *names = glob_has_wildcards(bytes_of(spec->name)) ? map_keys(found->arena, packages)
                                                                         : STRLIST(found->arena, spec->name);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = strlist_at(names, i);
        const char *version =
            glob_matches(bytes_of(spec->name), bytes_of(name))
                ? newest_meeting(found->arena, map_get(packages, name), spec->conditions, rules)
                : NULL;

        if (version)
            map_set(found, name, spec->conditions ? value_text(found->arena, version) : value_null());
    }
}

static struct value *removable(const struct pkg_db *db, const struct pkg_specs *specs, bool purge)
{
    struct value *found = value_map(db->call->arena);

    for (size_t i = 0; i < specs->count; i++) {
        add_matches(found, db->installed, &specs->items[i], &specs->rules);
        if (purge)
            add_matches(found, db->removed, &specs->items[i], &specs->rules);
    }
    return map_sorted(db->call->arena, found);
}

struct value *pkg_specs_removable(const struct pkg_db *db, const struct pkg_specs *specs, bool purge)
{
    return map_keys(db->call->arena, removable(db, specs, purge));
}

bool pkg_specs_remove(struct pkg_db *db, const struct pkg_specs *specs, bool purge)
{
    const struct value *found = removable(db, specs, purge);
    struct value *targets = value_list(db->call->arena);

    for (size_t i = 0; i < found->count; i++) {
        const char *name = map_key_text(found, i);
        const char *version = map_cstring(found, name);
        /* Of a kernel, dnf keeps several versions. */
        bool is_one_of_several = version && strchr(pkg_db_version(db, name), ',');

        if (is_one_of_several && !PKG_MANAGER_HAS(db->manager, db->call, pin))
            return false;
        list_append_text(targets, is_one_of_several ? db->manager->pin(db->call, name, version) : name);
    }
    return !targets->count ||
           pkg_db_reread(db, PKG_MANAGER_CALL(db->manager, remove, db->call, targets, purge));
}

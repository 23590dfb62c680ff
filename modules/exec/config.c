/*
 * The execution module config. Settings, wherever they are kept: in the options, in grains, in pillar, or in
 * the master's options.
 */
#include "common/pattern/glob.h"
#include "common/registry/module.h"
#include "common/value/merge.h"
#include "common/value/path.h"
#include "modules/common/sdb.h"
#include "pillar/pillar.h"

/* The strongest first. */
enum place {
    IN_HOST, /* Salt's options hold the grains and the pillar, under those names */
    IN_OPTIONS,
    IN_GRAINS,
    IN_PILLAR,
    IN_MASTER,
    PLACE_COUNT,
};

/* A place that is omitted, or is no map, is NULL. */
struct places {
    const struct value *at[PLACE_COUNT];
};

static struct places places_of(const struct call *call, bool omit_grains)
{
    const struct host *host = call->host;
    const struct value *master = map_get(host->pillar, "master");
    struct value *own = value_map(call->arena);

    map_set(own, "grains", host->grains);
    map_set(own, "pillar", host->pillar);
    return (struct places){{
        call_bool(call, "omit_opts") ? NULL : own,
        call_bool(call, "omit_opts") ? NULL : host->config->values,
        omit_grains ? NULL : host->grains,
        call_bool(call, "omit_pillar") ? NULL : host->pillar,
        call_bool(call, "omit_master") || !value_is(master, VALUE_MAP) ? NULL : master,
    }};
}

static const struct value *first_found(const struct places *places, struct bytes path, struct bytes delimiter)
{
    const struct value *found = NULL;

    for (size_t i = 0; i < PLACE_COUNT && !found; i++)
        found = places->at[i] ? value_at_path(places->at[i], path, delimiter) : NULL;
    return found;
}

/* What is not found may be in the part of the pillar that failed. A returner must still get its settings. */
static struct value *default_if_pillar_loaded(struct call *call, struct value *fallback)
{
    return !call->direct || call_bool(call, "omit_pillar") || pillar_is_whole(call->host->pillar, call->err)
               ? fallback
               : NULL;
}

/* Only the top-level key that the path starts with is merged, since a pillar can be large. */
static const struct value *merged_found(struct call *call, const struct places *places,
                                        struct merge_options merging)
{
    struct value *merged = value_map(call->arena);
    struct bytes first;
    struct bytes rest;

    bytes_cut(call_bytes(call, "key"), call_bytes(call, "delimiter"), &first, &rest);
    for (size_t i = PLACE_COUNT; i-- > 0;) {
        const struct value *part = map_get_bytes(places->at[i], first);

        if (part)
            map_merge_by(merged, value_under_path(call->arena, first, call_bytes(call, "delimiter"), part),
                         merging);
    }
    return value_at_path(merged, call_bytes(call, "key"), call_bytes(call, "delimiter"));
}

static struct value *config_get(struct call *call)
{
    struct places places = places_of(call, call_bool(call, "omit_grains"));
    const char *strategy = call_cstring(call, "merge");
    struct merge_options merging = {MERGE_RECURSE, call->host->config->pillar_merge_lists};

    if (strategy && strcmp(strategy, "overwrite") == 0) /* as in Salt, any other word means recurse */
        merging.strategy = MERGE_OVERWRITE;

    const struct value *found =
        strategy ? merged_found(call, &places, merging)
                 : first_found(&places, call_bytes(call, "key"), call_bytes(call, "delimiter"));

    return found ? sdb_resolve(call, found) : default_if_pillar_loaded(call, call_value(call, "default"));
}

static struct value *all_matching(struct arena *arena, const struct places *places, struct bytes glob)
{
    struct value *matching = value_map(arena);

    for (size_t i = PLACE_COUNT; i-- > 0;) {
        for (size_t j = 0; places->at[i] && j < places->at[i]->count; j++) {
            struct entry entry = places->at[i]->entries[j];

            if (glob_matches(glob, value_content(entry.key)))
                map_put(matching, entry.key, entry.value);
        }
    }
    return value_copy(arena, matching);
}

static struct value *config_option(struct call *call)
{
    struct places places =
        call_bool(call, "omit_all") ? (struct places){0} : places_of(call, call_bool(call, "omit_grains"));
    struct value *fallback = call_given(call, "default");

    if (call_bool(call, "wildcard")) {
        struct value *matching = all_matching(call->arena, &places, call_bytes(call, "value"));

        return matching->count || !fallback ? matching : fallback;
    }
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        const struct value *found = map_find(places.at[i], call_value(call, "value"));

        if (found)
            return value_copy(call->arena, found);
    }
    return default_if_pillar_loaded(call, fallback ? fallback : value_text(call->arena, ""));
}

static struct value *joined(struct value *stronger, struct value *weaker)
{
    if (value_is_none(stronger))
        return weaker;
    if (stronger->type == VALUE_MAP && weaker->type == VALUE_MAP) {
        map_update(weaker, stronger);
        return weaker;
    }
    if (stronger->type == VALUE_LIST && weaker->type == VALUE_LIST)
        list_extend(stronger, weaker);
    return stronger;
}

static struct value *config_merge(struct call *call)
{
    struct places places = places_of(call, true);
    const struct value *in_order[] = {places.at[IN_OPTIONS], places.at[IN_MASTER], places.at[IN_PILLAR]};
    struct value *merged = NULL;

    for (size_t i = 0; i < COUNT_OF(in_order); i++) {
        const struct value *found = map_find(in_order[i], call_value(call, "value"));

        if (found)
            merged = joined(merged, value_copy(call->arena, found));
    }
    return value_is_none(merged) ? default_if_pillar_loaded(call, call_value(call, "default")) : merged;
}

static struct value *config_dot_vals(struct call *call)
{
    const struct value *master = map_get(call->host->pillar, "master");
    struct places places = {{call->host->config->values, value_is(master, VALUE_MAP) ? master : NULL}};

    return all_matching(call->arena, &places,
                        bytes_of(arena_printf(call->arena, "%s.*", call_cstring(call, "value"))));
}

static struct value *config_items(struct call *call)
{
    return value_copy(call->arena, call->host->config->values);
}

#define OMIT(place) OPTIONAL("omit_" place, PARAM_BOOL, "False")

static const struct function functions[] = {
    {"get", config_get,
     PARAMS(REQUIRED("key", PARAM_STRING), OPTIONAL("default", PARAM_ANY, "''"),
            OPTIONAL("delimiter", PARAM_STRING, "':'"), OPTIONAL("merge", PARAM_CSTRING, "None"),
            OMIT("opts"), OMIT("pillar"), OMIT("master"), OMIT("grains")),
     "Return a nested setting from the options, else grains, else pillar, else the master's options. With "
     "merge=recurse or overwrite, from all of them."},
    {"option", config_option,
     PARAMS(REQUIRED("value", PARAM_STRING), OPTIONAL("default", PARAM_ANY, "None"), OMIT("opts"),
            OMIT("grains"), OMIT("pillar"), OMIT("master"), OMIT("all"),
            OPTIONAL("wildcard", PARAM_BOOL, "False")),
     "Return a top-level setting from the same places. With wildcard, all whose names match a glob."},
    {"merge", config_merge,
     PARAMS(REQUIRED("value", PARAM_STRING), OPTIONAL("default", PARAM_ANY, "''"), OMIT("opts"),
            OMIT("master"), OMIT("pillar")),
     "Return a top-level setting, joined from the options, the master's options and pillar."},
    {"dot_vals", config_dot_vals, PARAMS(REQUIRED("value", PARAM_CSTRING)),
     "Return the options whose names start with that word and a dot."},
    {"items", config_items, NO_PARAMS, "Return all options."},
    {0},
};

const struct module exec_config = {"config", functions};

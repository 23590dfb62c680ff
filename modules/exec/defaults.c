/* The execution module defaults: a formula's defaults, and merging settings over them. */
#include <errno.h>

#include "common/format/json.h"
#include "common/format/yaml.h"
#include "common/registry/module.h"
#include "common/value/merge.h"
#include "common/value/path.h"
#include "fileserver/client.h"

static struct value *load_defaults(struct call *call, struct bytes formula)
{
    struct salt_url url = {arena_printf(call->arena, "%.*s/defaults.yaml", BYTES_ARGS(formula)), "base"};
    struct bytes text;

    if (fileclient_read(call->host, call->arena, url, &text, call->err))
        return yaml_load(call->arena, text, url.name, call->err);
    if (call->err->code != ENOENT)
        return NULL;
    url.name = arena_printf(call->arena, "%.*s/defaults.json", BYTES_ARGS(formula));
    if (fileclient_read(call->host, call->arena, url, &text, call->err))
        return json_load(call->arena, text, url.name, call->err);
    return call->err->code == ENOENT ? value_null() : NULL;
}

static struct value *defaults_get(struct call *call)
{
    struct bytes formula;
    struct bytes path;

    bytes_cut(call_bytes(call, "key"), BYTES(":"), &formula, &path);

    struct value *defaults = load_defaults(call, formula);

    if (!defaults || !path.len)
        return defaults;

    struct value *found = value_at_path(defaults, path, BYTES(":"));

    return found ? found : call_value(call, "default");
}

/* With convert_none, None is an empty map. */
static struct value *as_map(struct call *call, struct value *given, const char *what)
{
    if (value_is_none(given) && call_bool(call, "convert_none"))
        return value_map(call->arena);
    if (given->type != VALUE_MAP)
        return call_refuse(call, "%s must be a dictionary, not a %s", what, value_type_name(given));
    return given;
}

static struct value *destination(struct call *call)
{
    struct value *given = call_value(call, "dest");

    if (!call_bool(call, "in_place"))
        return as_map(call, value_copy(call->arena, given), "dest");
    if (value_is_none(given))
        return call_refuse(call, "dest is None, and so cannot be changed in place");
    return as_map(call, given, "dest");
}

static struct value *defaults_merge(struct call *call)
{
    struct value *merged = destination(call);
    const struct value *over = merged ? as_map(call, call_value(call, "src"), "src") : NULL;

    if (!over)
        return NULL;
    map_merge(merged, over, call_bool(call, "merge_lists"));
    return merged;
}

static struct value *defaults_update(struct call *call)
{
    struct value *nodes = destination(call);
    const struct value *defaults = nodes ? as_map(call, call_value(call, "defaults"), "defaults") : NULL;

    for (size_t i = 0; defaults && i < nodes->count; i++) {
        const struct value *own = as_map(call, nodes->entries[i].value, "each entry of dest");
        struct value *merged = value_copy(nodes->arena, defaults);

        if (!own)
            return NULL;
        map_merge(merged, own, call_bool(call, "merge_lists"));
        nodes->entries[i].value = merged;
    }
    return defaults ? nodes : NULL;
}

static struct value *defaults_deepcopy(struct call *call)
{
    return value_copy(call->arena, call_value(call, "source"));
}

#define HOW OPTIONAL("in_place", PARAM_BOOL, "True"), OPTIONAL("convert_none", PARAM_BOOL, "True")

static const struct function functions[] = {
    {"get", defaults_get, PARAMS(REQUIRED("key", PARAM_CSTRING), OPTIONAL("default", PARAM_ANY, "''")),
     "Return FORMULA:KEY from salt://FORMULA/defaults.yaml or defaults.json."},
    {"merge", defaults_merge,
     PARAMS(REQUIRED("dest", PARAM_ANY), REQUIRED("src", PARAM_ANY),
            OPTIONAL("merge_lists", PARAM_BOOL, "False"), HOW),
     "Merge src into dest, or without in_place into a copy of it."},
    {"update", defaults_update,
     PARAMS(REQUIRED("dest", PARAM_ANY), REQUIRED("defaults", PARAM_ANY),
            OPTIONAL("merge_lists", PARAM_BOOL, "True"), HOW),
     "Lay each entry of dest over a copy of the same defaults."},
    {"deepcopy", defaults_deepcopy, PARAMS(REQUIRED("source", PARAM_ANY)),
     "Return a copy that shares nothing."},
    {0},
};

const struct module exec_defaults = {"defaults", functions};

/* The execution module pillar. Reading pillar: the one in memory, or one that is compiled for the call. */
#include "pillar/pillar.h"

#include <errno.h>

#include "common/format/yaml.h"
#include "common/value/merge.h"
#include "common/value/path.h"
#include "common/value/print.h"
#include "fileserver/env_dirs.h"
#include "modules/common/filter_by.h"
#include "render/gpg.h"

#define MASK "**********"

typedef struct value *leaf_rewrite(struct arena *arena, struct value *leaf);

/* `data` is a copy, so no deeper than VALUE_MAX_DEPTH. */
static struct value *rewrite_leaves(struct arena *arena, struct value *data, leaf_rewrite *rewrite)
{
    if (data->type != VALUE_LIST && data->type != VALUE_MAP)
        return rewrite(arena, data);
    for (size_t i = 0; i < data->count; i++) {
        struct value **slot = data->type == VALUE_LIST ? &data->items[i] : &data->entries[i].value;

        *slot = rewrite_leaves(arena, *slot, rewrite);
    }
    return data;
}

static struct value *masked(struct arena *arena, struct value *leaf)
{
    return value_truthy(leaf) ? value_text(arena, MASK) : leaf;
}

static struct value *type_only(struct arena *arena, struct value *leaf)
{
    return value_printf(arena, "<%s>", value_type_name(leaf));
}

/* A copy of `data`, which may be NULL. Only what goes to a person is ever masked. */
static struct value *shown(struct call *call, const struct value *data, bool masked_by_default)
{
    bool mask = call_given(call, "unmask") ? !call_bool(call, "unmask") : masked_by_default;

    if (!data)
        return NULL;

    struct value *copy = value_copy(call->arena, data);

    return mask && call->direct ? rewrite_leaves(call->arena, copy, masked) : copy;
}

static struct value *fetch(struct call *call, const struct pillar_request *request)
{
    if (call->host->compiling_pillar) /* to start again would never end */
        return value_copy(call->arena, call->host->pillar);

    struct value *pillar = pillar_fetch(call->arena, call->host, request, call->err);

    if (!pillar || pillar_is_whole(pillar, call->err))
        return pillar;
    call->retcode = 1; /* a person is shown the errors, with what there is */
    return call->direct ? pillar : NULL;
}

/* A state run has checked its own pillar, unless it is forced. */
static const struct value *in_memory(struct call *call)
{
    struct host *host = call->host;

    if (host->run.low || pillar_is_whole(host->pillar, call->err))
        return host->pillar;
    call->retcode = 1;
    return call->direct ? host->pillar : NULL;
}

static struct pillar_request request_for_environments(struct call *call)
{
    const struct config *config = call->host->config;
    struct pillar_request request = pillar_request_of(call->arena, config, call->host->grains);

    if (call_given(call, "pillarenv"))
        request.pillarenv = call_cstring(call, "pillarenv");
    else if (call_given(call, "saltenv") && config->pillarenv_from_saltenv)
        request.pillarenv = call_cstring(call, "saltenv");
    return request;
}

/* The pillar in memory, unless the call names an environment. */
static const struct value *current(struct call *call)
{
    if (!call_given(call, "pillarenv") && !call_given(call, "saltenv"))
        return in_memory(call);

    struct pillar_request request = request_for_environments(call);

    return fetch(call, &request);
}

static const struct value *over_default(struct call *call, const struct value *found,
                                        const struct value *fallback)
{
    bool merge_lists = call_given(call, "merge_nested_lists") ? call_bool(call, "merge_nested_lists")
                                                              : call->host->config->pillar_merge_lists;

    if (found->type != fallback->type || (found->type != VALUE_MAP && found->type != VALUE_LIST))
        return found;

    struct value *merged = value_copy(call->arena, fallback);

    if (found->type == VALUE_MAP)
        map_merge_by(merged, found, (struct merge_options){MERGE_RECURSE, merge_lists});
    else
        list_add_missing(merged, found);
    return merged;
}

static struct value *pillar_get(struct call *call)
{
    const struct value *pillar = current(call);
    struct value *fallback = call_value(call, "default");

    if (!pillar)
        return NULL;

    const struct value *found = value_at_path(pillar, call_bytes(call, "key"), call_bytes(call, "delimiter"));

    if (found)
        return shown(call, call_bool(call, "merge") ? over_default(call, found, fallback) : found, true);
    if (call->retcode && !pillar_is_whole(pillar, call->err)) /* the key may be in the part that failed */
        return NULL;
    if (call->host->config->pillar_raise_on_missing && !call_was_passed(call, "default"))
        return call_fail(call, "Pillar key not found: %s", call_bytes(call, "key").data);
    /* A template may go on to change its own default through the result. */
    return call->direct || call_bool(call, "merge") ? shown(call, fallback, true) : fallback;
}

static struct value *chosen(struct call *call, const struct value *fallback, struct bytes delimiter)
{
    const struct value *pillar = current(call);
    const struct value *paths = call_value(call, "args");
    struct value *items = value_map(call->arena);

    for (size_t i = 0; pillar && i < paths->count; i++) {
        const struct value *found =
            value_at_path(pillar, bytes_of(value_str(call->arena, paths->items[i])), delimiter);

        map_put(items, paths->items[i], found ? found : fallback);
    }
    return pillar ? items : NULL;
}

static struct value *pillar_item(struct call *call)
{
    const struct value *fallback = call_given(call, "default");

    return shown(
        call, chosen(call, fallback ? fallback : value_text(call->arena, ""), call_bytes(call, "delimiter")),
        true);
}

static struct value *fresh_or_chosen(struct call *call)
{
    if (call_value(call, "args")->count)
        return chosen(call, value_text(call->arena, ""), BYTES(":"));

    struct pillar_request request = request_for_environments(call);
    const char *encryption = call_cstring(call, "pillar_enc");

    request.override = call_given(call, "pillar");
    if (request.override && encryption) {
        if (strcmp(encryption, "gpg") != 0)
            return call_refuse(call, "pillar_enc can only be gpg, not '%s'", encryption);
        request.override = gpg_decrypt(call->arena, call->host->config, request.override, call->err);
        if (!request.override)
            return NULL;
    }
    return fetch(call, &request);
}

static struct value *pillar_items(struct call *call)
{
    return shown(call, fresh_or_chosen(call), call->host->config->pillar_mask_output);
}

static struct value *pillar_obfuscate(struct call *call)
{
    const struct value *pillar = fresh_or_chosen(call);

    return pillar ? rewrite_leaves(call->arena, value_copy(call->arena, pillar), type_only) : NULL;
}

static struct value *pillar_ls(struct call *call)
{
    const struct value *pillar = fresh_or_chosen(call);

    return pillar ? map_keys(call->arena, pillar) : NULL;
}

static struct value *pillar_raw(struct call *call)
{
    const struct value *pillar = in_memory(call);
    const struct value *found = call_bool(call, "key") ? map_find(pillar, call_value(call, "key")) : pillar;

    return pillar ? shown(call, found ? found : value_map(call->arena), false) : NULL;
}

static struct value *pillar_ext(struct call *call)
{
    struct pillar_request request = pillar_request_of(call->arena, call->host->config, call->host->grains);

    request.override = call_given(call, "pillar");
    request.ext = call_value(call, "external");
    if (request.ext->type == VALUE_TEXT)
        request.ext = yaml_load(call->arena, request.ext->text, "external", call->err);
    if (request.ext && request.ext->type != VALUE_MAP)
        return call_refuse(call, "external must be a dictionary, as an entry of ext_pillar is");
    return request.ext ? shown(call, fetch(call, &request), true) : NULL;
}

static struct value *pillar_keys(struct call *call)
{
    struct bytes key = call_bytes(call, "key");
    const struct value *found = value_at_path(call->host->pillar, key, call_bytes(call, "delimiter"));

    if (!in_memory(call))
        return NULL;
    if (!found)
        return call_fail(call, "Pillar key not found: %s", key.data);
    if (found->type != VALUE_MAP)
        return call_fail(call, "The pillar key %s does not hold a dictionary", key.data);
    return value_copy(call->arena, map_keys(call->arena, found));
}

static struct value *pillar_filter_by(struct call *call)
{
    return in_memory(call) ? filter_by(call, call->host->pillar, call_bytes(call, "pillar")) : NULL;
}

static struct value *pillar_file_exists(struct call *call)
{
    const struct value *dirs = call->host->config->pillar_roots;
    const char *only = call_cstring(call, "saltenv");
    struct served_file file;

    for (size_t i = 0; i < dirs->count; i++) {
        const char *saltenv = only ? only : value_str(call->arena, dirs->entries[i].key);
        const struct root *roots = env_dirs_roots(call->arena, call->host->config, dirs, saltenv,
                                                  &(struct root){.links = LINKS_TRUSTED});

        if (root_open(roots, call->arena, call_cstring(call, "path"), &file, call->err))
            return value_bool(true);
        if (call->err->code != ENOENT)
            return NULL;
    }
    return value_bool(false);
}

#define KEY REQUIRED("key", PARAM_STRING)
#define DELIMITER OPTIONAL("delimiter", PARAM_STRING, "':'")
#define UNMASK OPTIONAL("unmask", PARAM_BOOL, "None")
#define OVERRIDE SECRET("pillar", PARAM_MAP, "None")
#define ENVIRONMENTS OPTIONAL("pillarenv", PARAM_CSTRING, "None"), OPTIONAL("saltenv", PARAM_CSTRING, "None")

static const struct param items_params[] = {
    VARARGS("args"), OVERRIDE, OPTIONAL("pillar_enc", PARAM_CSTRING, "None"), ENVIRONMENTS, UNMASK, {0},
};

static const struct function functions[] = {
    {"get", pillar_get,
     PARAMS(KEY, OPTIONAL("default", PARAM_ANY, "''"), OPTIONAL("merge", PARAM_BOOL, "False"),
            OPTIONAL("merge_nested_lists", PARAM_BOOL, "None"), DELIMITER, ENVIRONMENTS, UNMASK),
     "Return a value such as app:port from the pillar in memory; with merge, laid over the default."},
    ALIAS("fetch", "get"),
    {"item", pillar_item,
     PARAMS(VARARGS("args"), OPTIONAL("default", PARAM_ANY, "None"), DELIMITER, ENVIRONMENTS, UNMASK),
     "Return the named values from the pillar in memory."},
    {"items", pillar_items, items_params,
     "Return a freshly compiled pillar. Its values show as asterisks unless unmask is True."},
    ALIAS("data", "items"),
    {"obfuscate", pillar_obfuscate, items_params, "Return a freshly compiled pillar, with types for values."},
    {"ls", pillar_ls, items_params, "List the top-level keys of a freshly compiled pillar."},
    {"raw", pillar_raw, PARAMS(OPTIONAL("key", PARAM_ANY, "None"), UNMASK),
     "Return the pillar in memory, or one top-level key of it, unmasked."},
    {"ext", pillar_ext, PARAMS(REQUIRED("external", PARAM_ANY), OVERRIDE, UNMASK),
     "Return a pillar compiled with one more external pillar, if on_demand_ext_pillar allows that one."},
    {"keys", pillar_keys, PARAMS(KEY, DELIMITER, UNMASK),
     "List the keys of a dictionary in the pillar in memory."},
    {"filter_by", pillar_filter_by,
     PARAMS(REQUIRED("lookup_dict", PARAM_MAP), REQUIRED("pillar", PARAM_STRING), FILTER_BY_OPTIONS),
     "Return the entry of lookup_dict that a pillar value selects, over the entry base and under merge."},
    {"file_exists", pillar_file_exists,
     PARAMS(REQUIRED("path", PARAM_CSTRING), OPTIONAL("saltenv", PARAM_CSTRING, "None")),
     "Return whether this machine's pillar_roots have that file."},
    {0},
};

const struct module exec_pillar = {"pillar", functions};

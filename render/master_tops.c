#include "render/master_tops.h"

#include "common/format/shell.h"
#include "common/format/yaml.h"
#include "common/process/process.h"
#include "common/registry/registry.h"
#include "common/value/merge.h"
#include "common/value/print.h"

#define EXT_NODES "ext_nodes"

static const struct value *classify(struct arena *arena, const struct value *command, const char *id,
                                    struct error *err)
{
    struct value *words = shell_split(arena, value_content(command), err);
    struct bytes output;

    if (!words)
        return NULL;
    if (!words->count || *id == '-') {
        error_format(err, "%s",
                     words->count ? "the minion's id would pass for an option" : "expected a command");
        return NULL;
    }
    list_append_text(words, id);
    return process_output(arena, &(struct process_spec){process_argv(arena, words)}, &output, err)
               ? yaml_load(arena, output, "the command's output", err)
               : NULL;
}

/* The command is one of Puppet's external node classifiers: it prints {classes, environment}. */
static const struct value *from_ext_nodes(struct arena *arena, const struct value *command, const char *id,
                                          struct error *err)
{
    const struct value *node = classify(arena, command, id, err);
    const struct value *classes = map_get(node, "classes");
    const struct value *saltenv = map_get(node, "environment");
    struct value *top = value_map(arena);

    if (node && node->type != VALUE_MAP && !value_is_none(node)) {
        error_format(err, "the command printed a %s, not a dictionary", value_type_name(node));
        return NULL;
    }
    if (!value_is_none(classes))
        map_set(top, value_is_none(saltenv) ? "base" : value_str(arena, saltenv),
                classes->type == VALUE_MAP ? map_keys(arena, classes) : classes);
    return node ? top : NULL;
}

static const struct value *from_custom(struct arena *arena, struct host *host, const char *name,
                                       const struct value *opts, struct error *err)
{
    struct registry registry = registry_custom(host, CUSTOM_TOPS);
    struct value *keywords = MAP_PICK(arena, opts, "grains");

    map_set(keywords, "opts", opts);
    return registry_call(&registry, host, arena, arena_printf(arena, "%s.top", name), NULL, keywords, err);
}

bool master_tops_has_source(struct arena *arena, struct host *host, const char *name)
{
    struct registry registry = registry_custom(host, CUSTOM_TOPS);

    return strcmp(name, EXT_NODES) == 0 ||
           registry_find(&registry, host, arena_printf(arena, "%s.top", name));
}

static bool add_top(struct value *tops, const struct value *top, struct error *err)
{
    if (value_truthy(top) && top->type != VALUE_MAP)
        return error_set(err, "it gave a %s, not a dictionary", value_type_name(top));
    for (size_t i = 0; top->type == VALUE_MAP && i < top->count; i++) {
        if (top->entries[i].value->type != VALUE_LIST)
            return error_set(err, "it gave a %s for the environment %s, not a list of SLS names",
                             value_type_name(top->entries[i].value),
                             value_str(tops->arena, top->entries[i].key));
    }
    if (top->type == VALUE_MAP)
        map_merge(tops, top, true);
    return true;
}

struct value *master_tops_gather(struct arena *arena, struct host *host, const struct value *opts,
                                 struct error *err)
{
    const struct value *sources = host->config->master_tops;
    struct value *tops = value_map(arena);

    for (size_t i = 0; i < sources->count; i++) {
        const char *name = value_str(arena, sources->entries[i].key);
        const struct value *setting = sources->entries[i].value;
        bool is_classifier = strcmp(name, EXT_NODES) == 0;

        if (is_classifier && !value_truthy(setting))
            continue;

        const struct value *top = is_classifier ? from_ext_nodes(arena, setting, map_cstring(opts, "id"), err)
                                                : from_custom(arena, host, name, opts, err);

        if (!top || !add_top(tops, top, err)) {
            error_format_prefix(err, "master_tops: %s", name);
            return NULL;
        }
    }
    return tops;
}

#include "pillar/ext_pillar.h"

#include "common/registry/registry.h"
#include "common/value/print.h"

const struct value *ext_pillar_sole_setting(const struct value *settings, const char *name)
{
    if (settings->type == VALUE_LIST)
        return settings->count ? settings->items[0] : NULL;
    return settings->type == VALUE_MAP ? map_get(settings, name) : settings;
}

#define PROVIDER(name) extern const struct ext_pillar ext_pillar_##name;
#include "pillar/ext.inc"
#undef PROVIDER

static const struct ext_pillar *const built_in[] = {
#define PROVIDER(name) &ext_pillar_##name,
#include "pillar/ext.inc" /* NOLINT(readability-duplicate-include) */
#undef PROVIDER
    NULL,
};

static const struct ext_pillar *find_built_in(const char *name)
{
    const struct ext_pillar *const *source = built_in;

    while (*source && strcmp((*source)->name, name) != 0)
        source++;
    return *source;
}

bool ext_pillar_matches(const struct value *source)
{
    const struct ext_pillar *found = find_built_in(value_content(source->entries[0].key).data);

    return found && found->matches;
}

static const char *custom_function(struct host *host, const char *name)
{
    struct registry registry = registry_custom(host, CUSTOM_PILLAR);
    const char *function = arena_printf(host->arena, "%s.ext_pillar", name);

    return registry_find(&registry, host, function) ? function : NULL;
}

bool ext_pillar_exists(struct host *host, const char *name)
{
    return find_built_in(name) || custom_function(host, name);
}

/* The settings are its keywords, its further arguments, or its one further argument. */
static struct value *from_custom(struct compiler *compiler, const char *function,
                                 const struct value *settings, const struct value *pillar, struct error *err)
{
    struct registry registry = registry_custom(&compiler->host, CUSTOM_PILLAR);
    struct value *args = value_list(compiler->arena);

    list_append_text(args, compiler->request.id);
    list_append(args, pillar);
    if (settings->type == VALUE_LIST)
        list_extend(args, settings);
    else if (settings->type != VALUE_MAP)
        list_append(args, settings);
    return registry_call(&registry, &compiler->host, compiler->arena, function, args,
                         settings->type == VALUE_MAP ? settings : NULL, err);
}

void ext_pillar_merge(struct compiler *compiler, const struct value *one, struct value *pillar)
{
    struct entry source = one->entries[0];
    const char *name = value_str(compiler->arena, source.key);
    const struct ext_pillar *own = find_built_in(name);
    const char *custom = own ? NULL : custom_function(&compiler->host, name);
    struct error err;
    const struct value *data = own      ? own->read(compiler, source.value, pillar, &err)
                               : custom ? from_custom(compiler, custom, source.value, pillar, &err)
                                        : NULL;
    struct merge_options merging =
        own && own->overwrites ? (struct merge_options){MERGE_OVERWRITE} : compiler->merging;

    if (value_is(data, VALUE_MAP))
        compiler_note_origin(compiler, &(struct pillar_origin){name}, data);
    if (!own && !custom)
        compiler_report(compiler, "Brine has no ext_pillar named %s", name);
    else if (!data)
        compiler_report_cause(compiler, arena_printf(compiler->arena, "Loading ext_pillar %s", name), &err);
    else if (data->type == VALUE_MAP)
        map_merge_by(pillar, data, merging);
    else if (value_truthy(data))
        compiler_report(compiler, "ext_pillar %s gave a %s, not a dictionary", name, value_type_name(data));
}

static void add_entry(struct compiler *compiler, const struct value *entry, struct value *list)
{
    if (entry->type != VALUE_MAP) {
        compiler_report(compiler,
                        "The \"ext_pillar\" option is malformed: each entry must be NAME: SETTINGS");
        return;
    }
    for (size_t i = 0; i < entry->count; i++) {
        if (!list_contains(compiler->config.exclude_ext_pillar, entry->entries[i].key) &&
            !list_contains(compiler->config.disable_pillars, entry->entries[i].key)) {
            struct value *source = value_map(compiler->arena);

            map_put(source, entry->entries[i].key, entry->entries[i].value);
            list_append(list, source);
        }
    }
}

static bool may_be_demanded(struct compiler *compiler, const struct value *entry)
{
    for (size_t i = 0; i < entry->count; i++) {
        if (!list_contains(compiler->config.on_demand_ext_pillar, entry->entries[i].key)) {
            compiler_report(compiler, "on_demand_ext_pillar does not allow the ext_pillar %s",
                            value_str(compiler->arena, entry->entries[i].key));
            return false;
        }
    }
    return true;
}

struct value *ext_pillar_sources(struct compiler *compiler)
{
    const struct value *entries = compiler->config.ext_pillar;
    const struct value *demanded = compiler->request.ext;
    struct value *list = value_list(compiler->arena);

    for (size_t i = 0; i < entries->count; i++)
        add_entry(compiler, entries->items[i], list);
    if (demanded && may_be_demanded(compiler, demanded))
        add_entry(compiler, demanded, list);
    return list;
}

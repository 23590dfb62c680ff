/* Which engines the configuration asks for. */
#include "common/value/print.h"
#include "workers/workers.h"

/* An engine that is listed again is NAME-2, and so on. */
static const char *unused_name(const struct value *list, const char *wanted)
{
    const char *name = wanted;

    for (int number = 2; map_get(list, name); number++)
        name = arena_printf(list->arena, "%s-%d", wanted, number);
    return name;
}

static bool add_engine(struct value *list, const struct value *name, const struct value *given,
                       struct error *err)
{
    struct arena *arena = list->arena;
    struct value *entry = value_map(arena);
    struct value *settings = value_map(arena);

    if (!value_cstring(name) || !name->text.len)
        return error_set(err, "%s is no name for an engine", value_repr(arena, name));
    if (value_is(given, VALUE_MAP))
        map_update(settings, given);
    else if (value_truthy(given))
        return error_set(err, "the settings of %s must be a map, not a %s", name->text.data,
                         value_type_name(given));

    const struct value *module = map_remove(settings, "engine_module");

    map_set_text(entry, "module", value_str(arena, module ? module : name));
    map_set(entry, "settings", settings);
    map_set(list, unused_name(list, name->text.data), entry);
    return true;
}

static bool add_item(struct value *list, const struct value *item, struct error *err)
{
    if (item->type != VALUE_MAP)
        return add_engine(list, item, NULL, err);
    for (size_t i = 0; i < item->count; i++) {
        if (!add_engine(list, item->entries[i].key, item->entries[i].value, err))
            return false;
    }
    return true;
}

static bool add_engines(struct value *list, const struct value *listed, struct error *err)
{
    if (!value_is(listed, VALUE_LIST))
        return !value_truthy(listed) || add_item(list, listed, err);
    for (size_t i = 0; i < listed->count; i++) {
        if (!add_item(list, listed->items[i], err))
            return false;
    }
    return true;
}

static bool has_reactor(const struct value *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (value_is_text(map_get(list->entries[i].value, "module"), "reactor"))
            return true;
    }
    return false;
}

struct value *engine_list(struct arena *arena, const struct config *config, struct error *err)
{
    struct value *list = value_map(arena);

    if (!add_engines(list, config->engines, err)) {
        error_format_prefix(err, "%s: the option engines", config->conf_file);
        return NULL;
    }
    if (config->role == ROLE_MASTER && value_truthy(config->reactor) && !has_reactor(list))
        add_engine(list, value_text(arena, "reactor"), NULL, err);
    return list;
}

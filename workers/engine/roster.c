/* Which engines the configuration asks for. */
#include "common/value/print.h"
#include "workers/workers.h"

/* One that is listed again is NAME-2, and so on. */
static const char *unused_name(const struct value *roster, const char *wanted)
{
    const char *name = wanted;

    for (int number = 2; map_get(roster, name); number++)
        name = arena_printf(roster->arena, "%s-%d", wanted, number);
    return name;
}

static bool enrol(struct value *roster, const struct value *name, const struct value *given,
                  struct error *err)
{
    struct arena *arena = roster->arena;
    struct value *charter = value_map(arena);
    struct value *settings = value_map(arena);

    if (!value_cstring(name) || !name->text.len)
        return error_set(err, "%s is no name for an engine", value_repr(arena, name));
    if (value_is(given, VALUE_MAP))
        map_update(settings, given);
    else if (value_truthy(given))
        return error_set(err, "the settings of %s must be a map, not a %s", name->text.data,
                         value_type_name(given));

    const struct value *module = map_remove(settings, "engine_module");

    map_set_text(charter, "module", value_str(arena, module ? module : name));
    map_set(charter, "settings", settings);
    map_set(roster, unused_name(roster, name->text.data), charter);
    return true;
}

static bool enrol_item(struct value *roster, const struct value *item, struct error *err)
{
    if (item->type != VALUE_MAP)
        return enrol(roster, item, NULL, err);
    for (size_t i = 0; i < item->count; i++) {
        if (!enrol(roster, item->entries[i].key, item->entries[i].value, err))
            return false;
    }
    return true;
}

static bool enrol_all(struct value *roster, const struct value *listed, struct error *err)
{
    if (!value_is(listed, VALUE_LIST))
        return !value_truthy(listed) || enrol_item(roster, listed, err);
    for (size_t i = 0; i < listed->count; i++) {
        if (!enrol_item(roster, listed->items[i], err))
            return false;
    }
    return true;
}

static bool has_reactor(const struct value *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (value_is_text(map_get(roster->entries[i].value, "module"), "reactor"))
            return true;
    }
    return false;
}

struct value *engine_roster(struct arena *arena, const struct config *config, struct error *err)
{
    struct value *roster = value_map(arena);

    if (!enrol_all(roster, config->engines, err)) {
        error_format_prefix(err, "%s: the option engines", config->conf_file);
        return NULL;
    }
    if (config->role == ROLE_MASTER && value_truthy(config->reactor) && !has_reactor(roster))
        enrol(roster, value_text(arena, "reactor"), NULL, err);
    return roster;
}

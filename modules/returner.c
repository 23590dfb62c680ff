#include "modules/returner.h"

#include "common/base/log.h"
#include "modules/modules.h"
#include "system/config_get.h"

bool returner_call(struct host *host, const char *name, const char *function, const struct value *args,
                   const struct value *kwargs, struct error *err)
{
    if (list_contains(host->config->disable_returners, value_text(host->arena, name)))
        return error_set(err, "it is in disable_returners");
    return registry_call(&returner_registry, host, host->arena,
                         arena_printf(host->arena, "%s.%s", name, function), value_copy(host->arena, args),
                         kwargs, err);
}

/* `given` is a list, or text with commas. */
static void add_names(struct value *names, const struct value *given)
{
    const struct value *list =
        value_is(given, VALUE_LIST) ? given : list_split(names->arena, value_content(given), BYTES(","));

    for (size_t i = 0; i < list->count; i++) {
        struct bytes name = bytes_trim(value_content(list->items[i]));

        if (name.len)
            map_put(names, value_string(names->arena, name), value_null());
    }
}

void returner_send_result(struct host *host, const struct value *load)
{
    struct value *names = value_map(host->arena);
    struct value *result = value_map(host->arena);
    struct value *args = value_list(host->arena);
    struct error err;

    add_names(names, map_get(host->job, "ret"));
    add_names(names, map_get(host->job, "schedule") ? host->config->schedule_returner
                                                    : map_get(host->config->values, "return"));
    map_update(result, load);
    map_remove(result, "cmd");
    map_update(result, MAP_PICK(host->arena, host->job, "ret_config", "ret_kwargs"));
    if (!map_get(result, "id"))
        map_set_text(result, "id", host->config->id);
    list_append(args, result);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->entries[i].key->text.data;

        if (!returner_call(host, name, "returner", args, NULL, &err))
            log_error("The returner %s did not take the result of the job %s: %s", name,
                      map_cstring(load, "jid"), err.text);
    }
}

/* As a map of that name, or as a flat key with a dot in it. */
static const struct value *setting_under(const struct call *call, const char *section, const char *name)
{
    const struct value *nested = map_get(config_get_truthy(call->host, section), name);

    return nested ? nested : config_get_truthy(call->host, arena_printf(call->arena, "%s.%s", section, name));
}

const struct value *returner_setting(const struct call *call, const struct value *result, const char *name)
{
    const char *returner = arena_copy(call->arena, (struct bytes){call->name, strcspn(call->name, ".")});
    const char *alternative = map_cstring(result, "ret_config");
    const struct value *setting = map_get(map_get(result, "ret_kwargs"), name);

    if (!setting && alternative)
        setting = setting_under(call, arena_printf(call->arena, "%s.%s", alternative, returner), name);
    return setting ? setting : setting_under(call, returner, name);
}

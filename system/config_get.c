#include "system/config_get.h"

#include "common/value/strlist.h"

const struct value *config_get_truthy(const struct host *host, const char *name)
{
    const struct value *places[] = {host->config->values, host->grains, host->pillar};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (value_truthy(map_get(places[i], name)))
            return map_get(places[i], name);
    }
    return NULL;
}

const char *config_get_text(struct call *call, const char *name, const char *fallback)
{
    const char *found = str_of(call->arena, call_other(call, "config.get", STRLIST(call->arena, name), NULL));

    return found && *found ? found : fallback;
}

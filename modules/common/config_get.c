#include "modules/common/config_get.h"

const struct value *config_get_truthy(const struct host *host, const char *name)
{
    const struct value *places[] = {host->config->values, host->grains, host->pillar};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (value_truthy(map_get(places[i], name)))
            return map_get(places[i], name);
    }
    return NULL;
}

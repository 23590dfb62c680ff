#include "common/registry/provider.h"

#include "common/registry/module_files.h"

const char *provider_of(const struct host *host, struct bytes module)
{
    const struct value *own = map_get(host->run.low, "provider");

    if (value_is_string(own) && bytes_equal(value_content(map_get(host->run.low, "state")), module))
        return value_cstring(own);
    for (size_t i = 0; value_is(own, VALUE_LIST) && i < own->count; i++) {
        if (map_get_bytes(own->items[i], module))
            return value_cstring(map_get_bytes(own->items[i], module));
    }
    return value_cstring(map_get_bytes(host->config->providers, module));
}

const char *provider_other(const struct host *host, struct bytes module)
{
    const char *provider = provider_of(host, module);

    return provider && !module_stands_for(module, provider) ? provider : NULL;
}

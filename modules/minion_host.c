#include "modules/minion_host.h"

#include "pillar/pillar.h"

bool minion_is_masterless(const struct config *config)
{
    return strcmp(config->master_type, "disable") == 0 ||
           (strcmp(config->file_client, "local") == 0 && !config->use_master_when_local);
}

struct value *minion_pillar_request(struct arena *arena, const struct config *config,
                                    const struct value *grains)
{
    struct pillar_request request = pillar_request_of(arena, config, grains);

    request.is_usual = true;

    struct value *load = pillar_request_write(arena, &request);

    map_set(load, PILLAR_LAST_GOOD, value_bool(true));
    return load;
}

struct value *minion_fetch_pillar(struct host *host, struct arena *arena, struct error *err)
{
    struct pillar_request request = pillar_request_of(arena, host->config, host->grains);

    request.is_usual = true;
    return pillar_fetch(arena, host, &request, err);
}

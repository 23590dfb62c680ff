#include "modules/minion_host.h"

#include "transport/client/uplink.h"

bool minion_is_masterless(const struct config *config)
{
    return strcmp(config->master_type, "disable") == 0 ||
           (strcmp(config->file_client, "local") == 0 && !config->use_master_when_local);
}

static struct value *text_or_none(struct arena *arena, const char *text)
{
    return text ? value_text(arena, text) : value_null();
}

struct value *minion_pillar_request(struct arena *arena, const struct config *config,
                                    const struct value *grains)
{
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", "_pillar");
    map_set_text(load, "ver", "2");
    map_set(load, "grains", grains);
    map_set(load, "saltenv", text_or_none(arena, config->saltenv));
    map_set(load, "pillarenv", text_or_none(arena, config->pillarenv));
    map_set(load, "pillar_override", value_map(arena));
    map_set(load, "extra_minion_data", value_map(arena));
    return load;
}

struct value *minion_fetch_pillar(struct host *host, struct arena *arena, struct error *err)
{
    if (!host->uplink)
        return value_map(arena);
    return uplink_request(host->uplink, arena, minion_pillar_request(arena, host->config, host->grains), err);
}

struct value *minion_pick_grains(struct arena *arena, const struct value *grains, const struct value *names)
{
    struct value *picked = value_map(arena);

    for (size_t i = 0; i < names->count; i++) {
        if (map_find(grains, names->items[i]))
            map_put(picked, names->items[i], map_find(grains, names->items[i]));
    }
    return picked;
}

#include "transport/client/refresh.h"

#include "transport/ipc/ask.h"

bool minion_refresh(const struct config *config, unsigned scope, double wait, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *body = value_map(arena);

    map_set(body, "grains", value_bool(scope & REFRESH_GRAINS));
    map_set(body, "pillar", value_bool(scope & REFRESH_PILLAR));
    map_set(body, "wait", value_bool(wait > 0));

    bool ok = ipc_ask(arena, config, ENDPOINT_JOBS, "refresh", body,
                      wait > 0 ? wait : config->request_channel_timeout, err) ||
              ipc_nobody_listens(err);

    arena_free(arena);
    return ok;
}

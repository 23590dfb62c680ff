#include "transport/ipc/endpoint.h"

#include <sha2.h>

#include "common/base/file.h"
#include "common/config/companion.h"

/* Salt's clients take publish_pull.ipc and workers.ipc as the sign that a master runs. */
static const char *const names[ENDPOINT_COUNT] = {
    [ENDPOINT_PUBLISHER] = "publish_pull.ipc", [ENDPOINT_ROUTER] = "master_router.ipc",
    [ENDPOINT_HANDLERS] = "workers.ipc",       [ENDPOINT_STORE] = "master_store.ipc",
    [ENDPOINT_LINK] = "minion_link.ipc",       [ENDPOINT_JOBS] = "minion_jobs.ipc",
    [ENDPOINT_CLUSTER] = "master_cluster.ipc", [ENDPOINT_SCHEDULER] = "minion_scheduler.ipc",
    [ENDPOINT_GATE] = "master_gate.ipc",
};

static const char *event_name(struct arena *arena, const struct config *config, const char *end)
{
    char hash[SHA256_DIGEST_STRING_LENGTH];

    if (config->role == ROLE_MASTER)
        return arena_printf(arena, "master_event_%s.ipc", end);
    /* libmd, which libbsd has loaded anyway: OpenSSL would add 3 ms to every command. */
    SHA256Data((const uint8_t *)config->id, strlen(config->id), hash);
    return arena_printf(arena, "minion_event_%.10s_%s.ipc", hash, end);
}

const char *endpoint_path(struct arena *arena, const struct config *config, enum endpoint endpoint)
{
    const char *name = names[endpoint];

    if (endpoint == ENDPOINT_CONTROL)
        name = arena_printf(arena, "%s_control.ipc", daemon_name(config));
    else if (endpoint == ENDPOINT_EVENT_PUB || endpoint == ENDPOINT_EVENT_PULL)
        name = event_name(arena, config, endpoint == ENDPOINT_EVENT_PUB ? "pub" : "pull");
    return name ? path_join(arena, config->sock_dir, name) : NULL;
}

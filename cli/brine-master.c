#include "cli/common/daemon_main.h"
#include "workers/workers.h"

static bool is_member(const struct config *config)
{
    return config->cluster_id != NULL;
}

static bool prepare(const struct config *config, struct error *err)
{
    return master_prepare(config, err) && (!is_member(config) || cluster_prepare(config, err));
}

static const struct worker_kind workers[] = {
    {"events", events_main, ENDPOINT_BIT(ENDPOINT_EVENT_PUB) | ENDPOINT_BIT(ENDPOINT_EVENT_PULL)},
    {"publisher", publisher_main, ENDPOINT_BIT(ENDPOINT_PUBLISH_PORT) | ENDPOINT_BIT(ENDPOINT_PUBLISHER)},
    {"router", router_main,
     ENDPOINT_BIT(ENDPOINT_RET_PORT) | ENDPOINT_BIT(ENDPOINT_ROUTER) | ENDPOINT_BIT(ENDPOINT_HANDLERS)},
    {"store", store_main, ENDPOINT_BIT(ENDPOINT_STORE)},
    {"cluster", cluster_main, ENDPOINT_BIT(ENDPOINT_POOL_PORT) | ENDPOINT_BIT(ENDPOINT_CLUSTER),
     .is_wanted = is_member},
    {"request", request_main, 0, request_handler_count},
    {"gate", gate_main, ENDPOINT_BIT(ENDPOINT_GATE)},
    {"event_return", event_return_main, 0, event_return_count},
    {"scheduler", master_scheduler_main},
    {"engine", engine_main, .instances = engine_list},
    {0},
};

static const struct daemon_question questions[] = {{"minions", ENDPOINT_PUBLISHER}, {0}};

int main(int argc, char **argv)
{
    static const struct program program = {
        "brine-master", "salt-master", "[FLAGS]",
        "The daemon that publishes jobs to minions and stores their results.", daemon_flags};

    return daemon_main(&program, &(struct daemon){workers, questions, prepare, .check_config = config_check},
                       ROLE_MASTER, argc, argv);
}

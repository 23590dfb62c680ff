#include "cli/common/daemon_main.h"
#include "workers/workers.h"

static const struct worker_kind workers[] = {
    {"link", link_main, ENDPOINT_BIT(ENDPOINT_LINK)},
    {"jobs", jobs_main, ENDPOINT_BIT(ENDPOINT_JOBS)},
    {"events", events_main, ENDPOINT_BIT(ENDPOINT_EVENT_PUB) | ENDPOINT_BIT(ENDPOINT_EVENT_PULL)},
    {"scheduler", minion_scheduler_main, ENDPOINT_BIT(ENDPOINT_SCHEDULER)},
    {"engine", engine_main, .instances = engine_list},
    {0},
};

static const struct daemon_question questions[] = {{"masters", ENDPOINT_LINK}, {0}};

static bool prepare(const struct config *config, struct error *err)
{
    return minion_prepare(config, err) && minion_scheduler_prepare(config, err);
}

int main(int argc, char **argv)
{
    static const struct program program = {"brine-minion", "salt-minion", "[FLAGS]",
                                           "The daemon that runs a master's jobs on this machine.",
                                           daemon_flags};

    return daemon_main(&program, &(struct daemon){workers, questions, prepare, .check_config = config_check},
                       ROLE_MINION, argc, argv);
}

#include "cli/common/daemon_main.h"
#include "workers/workers.h"

static const struct worker_kind workers[] = {
    {"http", api_main, ENDPOINT_BIT(ENDPOINT_API_PORT)},
    {0},
};

static const struct daemon_question questions[] = {{0}};

int main(int argc, char **argv)
{
    static const struct program program = {"brine-api", "salt-api", "[FLAGS]",
                                           "The daemon that serves the master beside it over HTTP.",
                                           daemon_flags};

    return daemon_main(&program, &(struct daemon){workers, questions, api_prepare, COMPANION_API, api_check},
                       ROLE_MASTER, argc, argv);
}

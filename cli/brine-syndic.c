#include "cli/common/daemon_main.h"
#include "workers/workers.h"

/* To the masters above it is a minion, whose jobs are run by the master beside it. */
static const struct worker_kind workers[] = {
    {"link", link_main, ENDPOINT_BIT(ENDPOINT_LINK)},
    {"relay", syndic_main, ENDPOINT_BIT(ENDPOINT_JOBS)},
    {"events", events_main, ENDPOINT_BIT(ENDPOINT_EVENT_PUB) | ENDPOINT_BIT(ENDPOINT_EVENT_PULL)},
    {0},
};

static const struct daemon_question questions[] = {{"masters", ENDPOINT_LINK}, {0}};

int main(int argc, char **argv)
{
    static const struct program program = {
        "brine-syndic", "salt-syndic", "[FLAGS]",
        "The daemon that passes jobs from a master above to the one beside it, and their results back.",
        daemon_flags};

    return daemon_main(&program,
                       &(struct daemon){workers, questions, minion_prepare, COMPANION_SYNDIC,
                                        .check_config = config_check_tls},
                       ROLE_MINION, argc, argv);
}

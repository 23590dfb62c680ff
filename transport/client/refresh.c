#include "transport/client/refresh.h"

#include "transport/ipc/ask.h"
#include "transport/rpc/jobs.h"

static const double GRAINS_REPORT_SECONDS = 3;
/* The minion limits a gathering itself. */
static const double GATHERING_SECONDS = 3600;

static bool ask(const struct config *config, unsigned scope, double wait, struct error *err)
{
    struct arena *arena = arena_new();
    struct jobs_refresh refresh = {.grains = scope & REFRESH_GRAINS,
                                   .grains_file = scope & REFRESH_GRAINS_FILE,
                                   .pillar = scope & REFRESH_PILLAR,
                                   .wait = wait > 0};
    double usual = scope & REFRESH_GRAINS ? GATHERING_SECONDS : config->request_channel_timeout;
    bool ok =
        jobs_refresh_sync(arena, config, &refresh, wait > 0 ? wait : usual, err) || ipc_nobody_listens(err);

    arena_free(arena);
    return ok;
}

/*
 * The master learns of new grains from the request for the pillar, and a job by grains needs its copy. So
 * that request is waited for a little, whatever comes of it.
 */
bool minion_refresh(const struct config *config, unsigned scope, double wait, struct error *err)
{
    struct error logged_by_the_minion;

    if (!(scope & REFRESH_PILLAR) || scope == REFRESH_PILLAR || wait > 0)
        return ask(config, scope, wait, err);
    if (!ask(config, scope & ~(unsigned)REFRESH_PILLAR, 0, err))
        return false;
    ask(config, REFRESH_PILLAR, GRAINS_REPORT_SECONDS, &logged_by_the_minion);
    return true;
}

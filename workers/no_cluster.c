/* Built in place of workers/cluster where libraft is missing. */
#include "workers/workers.h"

bool cluster_prepare(const struct config *config, struct error *err)
{
    return error_set(err, "%s: cluster_id is set, but this Brine was built without libraft 0.22", config->conf_file);
}

bool cluster_main(struct worker *self, struct error *err)
{
    return cluster_prepare(self->config, err);
}

/* The grains that a sign-in offers, for autosign_grains. */
#include <stdlib.h>

#include "common/base/log.h"
#include "modules/grains/grains.h"
#include "transport/io/task.h"
#include "workers/link/link.h"

struct autosign {
    struct link *link;
    struct arena *arena;
    struct task *gathering;
};

static struct value *gather(void *context, struct arena *arena, struct error *err)
{
    const struct config *config = ((const struct autosign *)context)->link->config;
    const struct value *grains = grains_load(arena, config, err);

    return grains ? map_subset(arena, grains, config->autosign_grains) : NULL;
}

static void offer(struct autosign *autosign, const struct value *grains)
{
    arena_reset(autosign->arena);
    autosign->link->key->autosign_grains = grains ? value_copy(autosign->arena, grains) : NULL;
}

static void on_gathered(void *context, const struct value *grains, const char *failure)
{
    struct autosign *autosign = context;

    autosign->gathering = NULL;
    if (grains)
        offer(autosign, grains);
    else
        log_error("Keeping the old autosign_grains: %s", failure);
}

bool autosign_update(struct autosign *autosign, struct error *err)
{
    const struct link *link = autosign->link;

    task_cancel(autosign->gathering);
    autosign->gathering = NULL;
    if (!link->config->autosign_grains->count) {
        offer(autosign, NULL);
        return true;
    }
    if (link->master_count) {
        autosign->gathering = task_start(link->worker->loop, TASK_UNLIMITED, gather, on_gathered, autosign);
        return true;
    }

    struct arena *scratch = arena_new();
    const struct value *grains = gather(autosign, scratch, err);

    offer(autosign, grains);
    arena_free(scratch);
    return grains != NULL;
}

struct autosign *autosign_new(struct link *link)
{
    struct autosign *autosign = xmalloc(sizeof *autosign);

    *autosign = (struct autosign){link, arena_new()};
    return autosign;
}

void autosign_free(struct autosign *autosign)
{
    task_cancel(autosign->gathering);
    arena_free(autosign->arena);
    free(autosign);
}

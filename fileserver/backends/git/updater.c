#include "fileserver/backends/git/updater.h"

#include "common/base/log.h"
#include "fileserver/backends/git/command.h"
#include "fileserver/backends/git/fetch.h"
#include "fileserver/backends/git/pillar.h"
#include "fileserver/server.h"
#include "transport/io/task.h"
#include "transport/io/timer.h"

enum {
    /* A fetch runs several commands, each with a timeout of its own. */
    FETCH_TIMEOUT_SECONDS = 2 * GIT_TIMEOUT_SECONDS,
};

struct fetcher {
    struct git_remote *remote;
    double interval;
    struct timer timer;
    struct task *task;
    struct fetcher *next;
};

static struct value *fetch_in_child(void *context, UNUSED struct arena *arena, struct error *err)
{
    struct fetcher *fetcher = context;

    return git_fetch(fetcher->remote, err) ? value_null() : NULL;
}

static void fetch_done(void *context, const struct value *result, const char *failure)
{
    struct fetcher *fetcher = context;

    if (!result)
        log_error("git: %s", failure);
    fetcher->task = NULL;
    timer_after(&fetcher->timer, fetcher->interval);
}

static void fetch_due(void *owner)
{
    struct fetcher *fetcher = owner;

    fetcher->task =
        task_start(fetcher->timer.loop, FETCH_TIMEOUT_SECONDS, fetch_in_child, fetch_done, fetcher);
}

static void fetcher_stop(void *argument)
{
    struct fetcher *fetcher = argument;

    timer_stop(&fetcher->timer);
    task_cancel(fetcher->task);
}

/* Remotes that share a directory share a fetcher, with the shortest of their intervals. */
static void add_remotes(struct arena *arena, struct fetcher **fetchers, struct git_remote *remotes)
{
    for (struct git_remote *remote = remotes; remote; remote = remote->next) {
        double interval = value_number(map_get(remote->settings, "update_interval"), 0);
        struct fetcher **place = fetchers;

        while (*place && strcmp((*place)->remote->dir, remote->dir) != 0)
            place = &(*place)->next;
        if (!*place) {
            *place = arena_alloc(arena, sizeof **place);
            **place = (struct fetcher){remote, interval};
        }
        if (interval < (*place)->interval)
            (*place)->interval = interval;
    }
}

bool git_updater_start(struct arena *arena, struct ev_loop *loop, const struct config *config,
                       struct error *err)
{
    struct fileserver *server = fileserver_new(arena, config, NULL, err);
    struct git_remote *file_remotes = NULL;
    struct git_remote *pillar_remotes;
    struct fetcher *fetchers = NULL;

    if (!server || !git_pillar_remotes(arena, config, &pillar_remotes, err))
        return false;
    if (fileserver_uses(server, "gitfs") &&
        !git_remotes_parse(arena, config, GIT_FILES, config->gitfs_remotes, &file_remotes, err))
        return false;
    add_remotes(arena, &fetchers, file_remotes);
    add_remotes(arena, &fetchers, pillar_remotes);
    for (struct fetcher *fetcher = fetchers; fetcher; fetcher = fetcher->next) {
        timer_init(&fetcher->timer, loop, fetch_due, fetcher);
        arena_defer(arena, fetcher_stop, fetcher);
        fetch_due(fetcher);
    }
    return true;
}

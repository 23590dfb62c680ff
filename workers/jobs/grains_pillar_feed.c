#include "workers/jobs/grains_pillar_feed.h"

#include <stdlib.h>

#include "transport/rpc/jobs.h"

/* It lives in its request's arena. */
struct follower {
    LIST_ENTRY(follower) link;
    struct ipc_request *request;
};

struct grains_pillar_feed {
    const struct grains_loader *loader;
    const struct grains_pillar *data;
    int64_t version;
    LIST_HEAD(, follower) waiting;
};

struct grains_pillar_feed *grains_pillar_feed_new(const struct grains_loader *loader,
                                                  const struct grains_pillar *data)
{
    struct grains_pillar_feed *feed = xmalloc(sizeof *feed);

    *feed = (struct grains_pillar_feed){loader, data, 1};
    return feed;
}

static void refuse(struct follower *follower)
{
    LIST_REMOVE(follower, link);
    ipc_refuse(follower->request, "the jobs worker is stopping");
}

void grains_pillar_feed_free(struct grains_pillar_feed *feed)
{
    while (!LIST_EMPTY(&feed->waiting))
        refuse(LIST_FIRST(&feed->waiting));
    free(feed);
}

static void reply(const struct grains_pillar_feed *feed, struct ipc_request *request)
{
    struct jobs_follow_reply update = {.version = feed->version,
                                       .grains = grains_loader_grains(feed->loader)};
    const struct value *pillar = grains_pillar_pillar(feed->data, request->arena, NULL);

    if (grains_pillar_has_pillar(feed->data, NULL))
        update.pillar = pillar;
    else if (grains_pillar_has_failed(feed->data))
        update.failed_pillar = pillar;
    ipc_reply(request, jobs_follow_reply_pack(request->arena, &update));
}

void grains_pillar_feed_changed(struct grains_pillar_feed *feed)
{
    struct follower *follower;
    struct follower *next;

    if (!grains_loader_is_ready(feed->loader))
        return;
    feed->version++;
    LIST_FOREACH_SAFE(follower, &feed->waiting, link, next)
        reply(feed, follower->request);
    LIST_INIT(&feed->waiting);
}

/* An engine that keeps crashing would otherwise leave one behind at each start. */
static void drop_disconnected(struct grains_pillar_feed *feed)
{
    struct follower *follower;
    struct follower *next;

    LIST_FOREACH_SAFE(follower, &feed->waiting, link, next) {
        if (!follower->request->from)
            refuse(follower);
    }
}

void grains_pillar_feed_serve(struct grains_pillar_feed *feed, struct ipc_request *request)
{
    struct jobs_follow follow;

    if (!jobs_follow_receive(request, &follow))
        return;
    drop_disconnected(feed);
    if (grains_loader_is_ready(feed->loader) && follow.seen != feed->version) {
        reply(feed, request);
        return;
    }

    struct follower *follower = arena_alloc(request->arena, sizeof *follower);

    follower->request = request;
    LIST_INSERT_HEAD(&feed->waiting, follower, link);
}

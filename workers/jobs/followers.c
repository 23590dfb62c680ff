#include "workers/jobs/followers.h"

#include <stdlib.h>

/* It lives in its request's arena. */
struct follower {
    LIST_ENTRY(follower) link;
    struct ipc_request *request;
};

struct followers {
    const struct gatherer *gatherer;
    const struct outlook *outlook;
    int64_t version;
    LIST_HEAD(, follower) waiting;
};

struct followers *followers_new(const struct gatherer *gatherer, const struct outlook *outlook)
{
    struct followers *followers = xmalloc(sizeof *followers);

    *followers = (struct followers){gatherer, outlook, 1};
    return followers;
}

static void refuse(struct follower *follower)
{
    LIST_REMOVE(follower, link);
    ipc_refuse(follower->request, "the jobs worker is stopping");
}

void followers_free(struct followers *followers)
{
    while (!LIST_EMPTY(&followers->waiting))
        refuse(LIST_FIRST(&followers->waiting));
    free(followers);
}

static void reply(const struct followers *followers, struct ipc_request *request)
{
    struct value *news = value_map(request->arena);
    const struct value *pillar = outlook_pillar(followers->outlook, request->arena, NULL);

    map_set_int(news, "version", followers->version);
    map_set(news, "grains", gatherer_grains(followers->gatherer));
    if (outlook_has_pillar(followers->outlook, NULL))
        map_set(news, "pillar", pillar);
    else if (outlook_has_failed(followers->outlook))
        map_set(news, "failed_pillar", pillar);
    ipc_reply(request, news);
}

void followers_tell(struct followers *followers)
{
    struct follower *follower;
    struct follower *next;

    if (!gatherer_is_ready(followers->gatherer))
        return;
    followers->version++;
    LIST_FOREACH_SAFE(follower, &followers->waiting, link, next)
        reply(followers, follower->request);
    LIST_INIT(&followers->waiting);
}

/* An engine that keeps crashing would otherwise leave one behind at each start. */
static void drop_departed(struct followers *followers)
{
    struct follower *follower;
    struct follower *next;

    LIST_FOREACH_SAFE(follower, &followers->waiting, link, next) {
        if (!follower->request->from)
            refuse(follower);
    }
}

void followers_serve(struct followers *followers, struct ipc_request *request)
{
    drop_departed(followers);
    if (gatherer_is_ready(followers->gatherer) &&
        value_whole(map_get(request->body, "seen"), 0) != followers->version) {
        reply(followers, request);
        return;
    }

    struct follower *follower = arena_alloc(request->arena, sizeof *follower);

    follower->request = request;
    LIST_INSERT_HEAD(&followers->waiting, follower, link);
}

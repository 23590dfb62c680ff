/* Requests from jobs and commands, which all reach a master through this one link. */
#include "transport/client/uplink.h"
#include "workers/link/link.h"

struct relayed {
    TAILQ_ENTRY(relayed) node;
    struct link *link;
    struct ipc_request *request;
    struct timer patience;
};

/* Events, the mine and resources go to every master, except the events of a job, which concern only its own.
 */
static bool concerns_every_master(const struct value *body)
{
    static const char *const shared[] = {"_minion_event", "_mine", "_mine_delete", "_mine_flush",
                                         "_register_resources"};
    const struct value *cmd = map_get(map_get(body, "load"), "cmd");

    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (value_is_text(cmd, shared[i]))
            return !value_truthy(map_get(body, "own_master_only"));
    }
    return false;
}

static void send_copies(const struct link *link, const struct master *first, const struct value *load)
{
    for (size_t i = 0; i < link->master_count; i++) {
        if (link->masters[i] != first && master_takes_requests(link->masters[i]))
            channel_tell(link->masters[i]->channel, load);
    }
}

static bool try_to_send(struct link *link, struct ipc_request *request)
{
    struct master *master = masters_choose(link, map_cstring(request->body, "master"));
    const struct value *load = map_get(request->body, "load");

    if (master && concerns_every_master(request->body))
        send_copies(link, master, load);
    if (master)
        channel_request(master->channel, load, uplink_timeout(link->config, load), ipc_relay, request);
    return master != NULL;
}

static void refuse_unreachable(const struct link *link, struct ipc_request *request)
{
    const struct master *master = masters_find(link, map_cstring(request->body, "master"));

    if (!master && link->master_count)
        master = link->masters[0];
    if (master)
        ipc_refuse(request, "the master %s cannot be reached: %s", master->name,
                   master->last_failure ? master->last_failure : "the minion is still signing in");
    else
        ipc_refuse(request, "this minion has no master");
}

static void give_up(void *owner)
{
    struct relayed *relayed = owner;

    timer_stop(&relayed->patience);
    TAILQ_REMOVE(&relayed->link->waiting, relayed, node);
    refuse_unreachable(relayed->link, relayed->request);
}

void relay_request(void *owner, struct ipc_request *request)
{
    struct link *link = owner;

    if (!value_is(map_get(request->body, "load"), VALUE_MAP)) {
        ipc_refuse(request, "a request's load must be a map");
        return;
    }
    if (try_to_send(link, request))
        return;
    if (value_truthy(map_get(request->body, "impatient")) || !link->master_count) {
        refuse_unreachable(link, request);
        return;
    }

    struct relayed *relayed = arena_alloc(request->arena, sizeof *relayed);

    *relayed = (struct relayed){.link = link, .request = request};
    TAILQ_INSERT_TAIL(&link->waiting, relayed, node);
    timer_init(&relayed->patience, link->worker->loop, give_up, relayed);
    timer_after(&relayed->patience, link->config->request_channel_timeout);
}

void relay_waiting(struct link *link)
{
    struct relayed *relayed;
    struct relayed *next;

    TAILQ_FOREACH_SAFE(relayed, &link->waiting, node, next) {
        if (try_to_send(link, relayed->request)) {
            timer_stop(&relayed->patience);
            TAILQ_REMOVE(&link->waiting, relayed, node);
        }
    }
}

void relay_fail_waiting(struct link *link)
{
    while (!TAILQ_EMPTY(&link->waiting))
        give_up(TAILQ_FIRST(&link->waiting));
}

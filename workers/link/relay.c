/* Requests from jobs and commands, which all reach a master through this one link. */
#include "transport/client/uplink.h"
#include "workers/link/link.h"

struct relayed {
    TAILQ_ENTRY(relayed) node;
    struct link *link;
    struct ipc_request *request;
    struct timer patience; /* set while it waits for a master */
    struct master *master;
    struct channel_request *sent; /* or NULL */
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

static void wait_for_master(struct relayed *relayed)
{
    TAILQ_INSERT_TAIL(&relayed->link->waiting, relayed, node);
    timer_after(&relayed->patience, relayed->link->config->request_channel_timeout);
}

static void stop_waiting(struct relayed *relayed)
{
    timer_stop(&relayed->patience);
    TAILQ_REMOVE(&relayed->link->waiting, relayed, node);
}

static bool is_impatient(const struct relayed *relayed)
{
    return relayed->request->is_abandoned || value_truthy(map_get(relayed->request->body, "impatient"));
}

static void send_to(struct relayed *relayed, struct master *master);

static struct master *master_for(const struct relayed *relayed)
{
    return masters_choose(relayed->link, map_cstring(relayed->request->body, "master"));
}

/* A request whose master is lost waits for that one's return, or goes to another. */
static void on_answered(void *context, const struct value *result, const char *failure)
{
    struct relayed *relayed = context;

    relayed->sent = NULL;
    if (result || master_takes_requests(relayed->master) || is_impatient(relayed) ||
        !channel_is_repeatable(map_get(relayed->request->body, "load")))
        ipc_relay(relayed->request, result, failure);
    else if (master_for(relayed))
        send_to(relayed, master_for(relayed));
    else
        wait_for_master(relayed);
}

static void send_to(struct relayed *relayed, struct master *master)
{
    const struct value *body = relayed->request->body;
    const struct value *load = map_get(body, "load");

    if (!relayed->master && concerns_every_master(body))
        send_copies(relayed->link, master, load);
    relayed->master = master;
    relayed->sent = channel_request(master->channel, load, uplink_timeout(relayed->link->config, load),
                                    on_answered, relayed);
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

    stop_waiting(relayed);
    refuse_unreachable(relayed->link, relayed->request);
}

static void on_abandoned(void *context)
{
    struct relayed *relayed = context;

    if (relayed->sent)
        channel_cancel(relayed->sent, "its caller has gone");
    else
        give_up(relayed);
}

void relay_request(void *owner, struct ipc_request *request)
{
    struct link *link = owner;
    struct relayed *relayed = arena_alloc(request->arena, sizeof *relayed);

    *relayed = (struct relayed){.link = link, .request = request};
    timer_init(&relayed->patience, link->worker->loop, give_up, relayed);
    request->abandoned = on_abandoned;
    request->abandoned_context = relayed;
    if (!value_is(map_get(request->body, "load"), VALUE_MAP))
        ipc_refuse(request, "a request's load must be a map");
    else if (master_for(relayed))
        send_to(relayed, master_for(relayed));
    else if (is_impatient(relayed) || !link->master_count)
        refuse_unreachable(link, request);
    else
        wait_for_master(relayed);
}

void relay_waiting(struct link *link)
{
    struct relayed *relayed;
    struct relayed *next;

    TAILQ_FOREACH_SAFE(relayed, &link->waiting, node, next) {
        if (master_for(relayed)) {
            stop_waiting(relayed);
            send_to(relayed, master_for(relayed));
        }
    }
}

void relay_fail_waiting(struct link *link)
{
    while (!TAILQ_EMPTY(&link->waiting))
        give_up(TAILQ_FIRST(&link->waiting));
}

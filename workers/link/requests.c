/* Requests from jobs and commands, which all reach a master through this one link. */
#include "transport/client/uplink.h"
#include "workers/link/link.h"

struct master_request {
    TAILQ_ENTRY(master_request) node;
    struct link *link;
    struct ipc_request *request;
    struct timer timeout; /* set while it waits for a master */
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

static void wait_for_master(struct master_request *master_request)
{
    TAILQ_INSERT_TAIL(&master_request->link->waiting, master_request, node);
    timer_after(&master_request->timeout, master_request->link->config->request_channel_timeout);
}

static void stop_waiting(struct master_request *master_request)
{
    timer_stop(&master_request->timeout);
    TAILQ_REMOVE(&master_request->link->waiting, master_request, node);
}

static bool no_wait(const struct master_request *master_request)
{
    return master_request->request->is_abandoned ||
           value_truthy(map_get(master_request->request->body, "impatient"));
}

static void send_to(struct master_request *master_request, struct master *master);

static struct master *master_for(const struct master_request *master_request)
{
    return masters_choose(master_request->link, map_cstring(master_request->request->body, "master"));
}

/* A request whose master is lost waits for that one's return, or goes to another. */
static void on_answered(void *context, const struct value *result, const char *failure)
{
    struct master_request *master_request = context;

    master_request->sent = NULL;
    if (result || master_takes_requests(master_request->master) || no_wait(master_request) ||
        !channel_is_repeatable(map_get(master_request->request->body, "load")))
        ipc_relay(master_request->request, result, failure);
    else if (master_for(master_request))
        send_to(master_request, master_for(master_request));
    else
        wait_for_master(master_request);
}

static void send_to(struct master_request *master_request, struct master *master)
{
    const struct value *body = master_request->request->body;
    const struct value *load = map_get(body, "load");

    if (!master_request->master && concerns_every_master(body))
        send_copies(master_request->link, master, load);
    master_request->master = master;
    master_request->sent =
        channel_request(master->channel, load, uplink_timeout(master_request->link->config, load),
                        on_answered, master_request);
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
    struct master_request *master_request = owner;

    stop_waiting(master_request);
    refuse_unreachable(master_request->link, master_request->request);
}

static void on_abandoned(void *context)
{
    struct master_request *master_request = context;

    if (master_request->sent)
        channel_cancel(master_request->sent, "its caller has gone");
    else
        give_up(master_request);
}

void requests_send(void *owner, struct ipc_request *request)
{
    struct link *link = owner;
    struct master_request *master_request = arena_alloc(request->arena, sizeof *master_request);

    *master_request = (struct master_request){.link = link, .request = request};
    timer_init(&master_request->timeout, link->worker->loop, give_up, master_request);
    request->abandoned = on_abandoned;
    request->abandoned_context = master_request;
    if (!value_is(map_get(request->body, "load"), VALUE_MAP))
        ipc_refuse(request, "a request's load must be a map");
    else if (master_for(master_request))
        send_to(master_request, master_for(master_request));
    else if (no_wait(master_request) || !link->master_count)
        refuse_unreachable(link, request);
    else
        wait_for_master(master_request);
}

void requests_send_waiting(struct link *link)
{
    struct master_request *master_request;
    struct master_request *next;

    TAILQ_FOREACH_SAFE(master_request, &link->waiting, node, next) {
        if (master_for(master_request)) {
            stop_waiting(master_request);
            send_to(master_request, master_for(master_request));
        }
    }
}

void requests_fail_waiting(struct link *link)
{
    while (!TAILQ_EMPTY(&link->waiting))
        give_up(TAILQ_FIRST(&link->waiting));
}

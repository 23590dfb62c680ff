/* Requests from jobs and commands, which all reach a master through this one link. */
#include "transport/client/uplink.h"
#include "transport/rpc/link.h"
#include "workers/link/link.h"

struct master_request {
    TAILQ_ENTRY(master_request) node;
    struct link *link;
    struct ipc_request *request;
    struct link_request body;
    struct timer timeout; /* set while it waits for a master */
    struct master *master;
    struct channel_request *sent; /* or NULL */
};

/*
 * Events, the mine and resources go to every master, except the events of a job, which concern only its own.
 */
static bool concerns_every_master(const struct link_request *body)
{
    static const char *const shared[] = {"_minion_event", "_mine", "_mine_delete", "_mine_flush",
                                         "_register_resources"};
    const struct value *cmd = map_get(body->load, "cmd");

    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (value_is_text(cmd, shared[i]))
            return !body->own_master_only;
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

static void wait_for_master(struct master_request *pending)
{
    TAILQ_INSERT_TAIL(&pending->link->waiting, pending, node);
    timer_after(&pending->timeout, pending->link->config->request_channel_timeout);
}

static void stop_waiting(struct master_request *pending)
{
    timer_stop(&pending->timeout);
    TAILQ_REMOVE(&pending->link->waiting, pending, node);
}

static bool no_wait(const struct master_request *pending)
{
    return pending->request->is_abandoned || pending->body.no_wait;
}

static void send_to(struct master_request *pending, struct master *master);

static struct master *master_for(const struct master_request *pending)
{
    return masters_choose(pending->link, pending->body.master);
}

/* A request whose master is lost waits for it to come back, or goes to another master. */
static void on_answered(void *context, const struct value *result, const char *failure)
{
    struct master_request *pending = context;

    pending->sent = NULL;
    if (result || master_takes_requests(pending->master) || no_wait(pending) ||
        !channel_is_repeatable(pending->body.load))
        ipc_relay(pending->request, result, failure);
    else if (master_for(pending))
        send_to(pending, master_for(pending));
    else
        wait_for_master(pending);
}

static void send_to(struct master_request *pending, struct master *master)
{
    const struct value *load = pending->body.load;

    if (!pending->master && concerns_every_master(&pending->body))
        send_copies(pending->link, master, load);
    pending->master = master;
    pending->sent = channel_request(master->channel, load, uplink_timeout(pending->link->config, load),
                                    on_answered, pending);
}

static void refuse_unreachable(const struct master_request *pending)
{
    const struct link *link = pending->link;
    struct ipc_request *request = pending->request;
    const struct master *master = masters_find(link, pending->body.master);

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
    struct master_request *pending = owner;

    stop_waiting(pending);
    refuse_unreachable(pending);
}

static void on_abandoned(void *context)
{
    struct master_request *pending = context;

    if (pending->sent)
        channel_cancel(pending->sent, "its caller has gone");
    else
        give_up(pending);
}

void requests_send(void *owner, struct ipc_request *request)
{
    struct link *link = owner;
    struct master_request *pending = arena_alloc(request->arena, sizeof *pending);

    *pending = (struct master_request){.link = link, .request = request};
    if (!link_request_receive(request, &pending->body))
        return;
    timer_init(&pending->timeout, link->worker->loop, give_up, pending);
    request->abandoned = on_abandoned;
    request->abandoned_context = pending;
    if (master_for(pending))
        send_to(pending, master_for(pending));
    else if (no_wait(pending) || !link->master_count)
        refuse_unreachable(pending);
    else
        wait_for_master(pending);
}

void requests_send_waiting(struct link *link)
{
    struct master_request *pending;
    struct master_request *next;

    TAILQ_FOREACH_SAFE(pending, &link->waiting, node, next) {
        if (master_for(pending)) {
            stop_waiting(pending);
            send_to(pending, master_for(pending));
        }
    }
}

void requests_fail_waiting(struct link *link)
{
    while (!TAILQ_EMPTY(&link->waiting))
        give_up(TAILQ_FIRST(&link->waiting));
}

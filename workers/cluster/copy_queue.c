#include "workers/cluster/copy_queue.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "workers/cluster/peers.h"

struct queued_copy {
    TAILQ_ENTRY(queued_copy) link;
    struct peer *peer;
    struct copy_order order; /* without `done` once that has been called */
    size_t size;
};

void copy_queue_init(struct copy_queue *queue)
{
    TAILQ_INIT(&queue->urgent);
    TAILQ_INIT(&queue->ordinary);
    TAILQ_INIT(&queue->unconfirmed);
}

static void report(struct queued_copy *copy, bool was_passed_over, const struct value *result)
{
    struct copy_order order = copy->order;

    copy->order = (struct copy_order){0};
    if (order.done)
        order.done(order.context, copy->peer, was_passed_over, result);
}

/* A member whose store refuses a change, or whose link breaks, catches up unasked. */
static void on_confirmed(void *context, const struct value *result, const char *failure UNUSED)
{
    struct queued_copy *copy = context;
    struct copy_queue *queue = &copy->peer->copies;

    TAILQ_REMOVE(&queue->unconfirmed, copy, link);
    queue->unconfirmed_bytes -= copy->size;
    queue->progress_at = clock_steady();
    if (TAILQ_EMPTY(&queue->unconfirmed))
        queue->is_stalled = false;
    report(copy, false, result);
    free(copy);
}

static void send_copy(struct queued_copy *copy, struct ipc *ipc)
{
    struct copy_queue *queue = &copy->peer->copies;

    if (TAILQ_EMPTY(&queue->unconfirmed))
        queue->progress_at = clock_steady();
    TAILQ_INSERT_TAIL(&queue->unconfirmed, copy, link);
    queue->unconfirmed_bytes += copy->size;
    ipc_call(ipc, copy->order.request->op, copy->order.request->body, on_confirmed, copy);
    if (!copy->order.wants_result)
        report(copy, false, NULL);
}

static void pass_over(struct queued_copy *copy)
{
    struct peer *peer = copy->peer;

    peer->cluster->queues.copies_deferred++;
    if (log_limit_allows(&peer->copies.last_passed_over))
        log_warning("The member %s is out of reach or has stopped storing. It is not waited for, and will "
                    "fetch what it misses",
                    peer->name);
    report(copy, true, NULL);
    free(copy);
}

/* Whether none is left waiting. */
static bool advance(struct peer *peer, struct copy_list *list)
{
    struct copy_queue *queue = &peer->copies;
    struct ipc *ipc = queue->is_stalled ? NULL : links_ipc(peer->cluster, peer->name, LINK_KIND_DATA);
    size_t window = list == &queue->urgent ? 2 * COPY_WINDOW : COPY_WINDOW;
    struct queued_copy *copy;
    struct queued_copy *next;

    TAILQ_FOREACH_SAFE(copy, list, link, next) {
        if (ipc && queue->unconfirmed_bytes >= window)
            return false;
        TAILQ_REMOVE(list, copy, link);
        if (ipc)
            send_copy(copy, ipc);
        else
            pass_over(copy);
    }
    return true;
}

void copy_queue_add(struct peer *peer, const struct copy_order *order)
{
    struct copy_queue *queue = &peer->copies;
    struct copy_list *list = order->is_urgent ? &queue->urgent : &queue->ordinary;
    struct queued_copy *copy = xmalloc(sizeof *copy);

    *copy = (struct queued_copy){.peer = peer, .order = *order, .size = arena_size(order->request->arena)};
    TAILQ_INSERT_TAIL(list, copy, link);
    if (advance(peer, list))
        return;
    peer->cluster->queues.copies_waited++;
    if (log_limit_allows(&queue->last_wait))
        log_warning("Results wait for the member %s, which stores them more slowly than they come",
                    peer->name);
}

static void stall(struct copy_queue *queue)
{
    struct queued_copy *copy;

    queue->is_stalled = true;
    TAILQ_FOREACH(copy, &queue->unconfirmed, link)
        report(copy, false, NULL);
}

/* If it will not be told, a new link has the same effect. */
static void on_told(void *context, const struct value *result, const char *failure UNUSED)
{
    struct peer_link *link = context;

    if (!result && ipc_is_connected(link->ipc))
        link_close(link, "it has to catch up");
}

static void tell_to_catch_up(struct peer *peer)
{
    struct peer_link *link = links_find(peer->cluster, peer->name, LINK_KIND_DATA);

    peer->copies.has_missed = false;
    if (link)
        ipc_call(link->ipc, "catch_up", NULL, on_told, link);
}

void copy_queue_tick(struct peer *peer)
{
    struct copy_queue *queue = &peer->copies;

    if (!queue->is_stalled && !TAILQ_EMPTY(&queue->unconfirmed) &&
        clock_steady() > queue->progress_at + STALL_SECONDS)
        stall(queue);
    advance(peer, &queue->urgent);
    advance(peer, &queue->ordinary);
    if (queue->has_missed && !queue->is_stalled)
        tell_to_catch_up(peer);
}

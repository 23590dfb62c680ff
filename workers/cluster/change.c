#include "workers/cluster/change.h"

#include <errno.h>

#include "common/base/clock.h"
#include "workers/cluster/join.h"
#include "workers/cluster/key_files.h"
#include "workers/cluster/overflow.h"
#include "workers/cluster/state.h"

/* From the request on. Whoever asks waits a little longer. */
static const double LONGEST_WAIT = 13;

enum {
    MOST_UNDER_WAY = 4096,
};

struct pending_change {
    struct change change;
    LIST_ENTRY(pending_change) link;
    const struct change_kind *kind;
    double deadline;
};

static void on_committed(void *context, const struct error *failure)
{
    struct pending_change *waiter = context;

    if (failure) {
        bool lacks_quorum = failure->code == ETIMEDOUT || failure->code == EINPROGRESS;

        ipc_refuse_as(waiter->change.request, lacks_quorum ? REFUSAL_UNAVAILABLE : failure->code,
                      failure->text);
        return;
    }
    join_note_caught_up(waiter->change.cluster);
    LIST_INSERT_HEAD(&waiter->change.cluster->waiters, waiter, link);
}

static void count_end(void *cluster)
{
    ((struct cluster *)cluster)->changes_under_way--;
}

void change_propose(struct cluster *cluster, struct ipc_request *request, const struct change_kind *kind,
                    const void *arguments)
{
    struct pending_change *waiter = arena_alloc(request->arena, sizeof *waiter);

    *waiter = (struct pending_change){
        {cluster, request, arguments}, .kind = kind, .deadline = clock_steady() + LONGEST_WAIT};
    cluster->changes_under_way++;
    arena_defer(request->arena, count_end, cluster);
    if (cluster->progress.has_left)
        ipc_refuse_as(request, REFUSAL_UNAVAILABLE,
                      NO_QUORUM ": this master has been removed from its cluster");
    else if (!state_is_formed(cluster))
        ipc_refuse_as(request, REFUSAL_UNAVAILABLE,
                      NO_QUORUM ": this master has not yet founded or joined its cluster");
    else if (cluster->changes_under_way > MOST_UNDER_WAY)
        overflow_refuse(cluster, request, "too many changes wait for a majority, so nothing was changed");
    else
        propose(cluster->replica, kind->timeout ? kind->timeout : USUAL_TIMEOUT, kind->plan, on_committed,
                waiter);
}

static void give_up(struct pending_change *waiter)
{
    LIST_REMOVE(waiter, link);
    ipc_refuse(waiter->change.request, "the change is committed, but has not yet been carried out in full");
}

void changes_conclude(struct cluster *cluster)
{
    struct pending_change *waiter;
    struct pending_change *next;

    LIST_FOREACH_SAFE(waiter, &cluster->waiters, link, next) {
        if (key_files_is_current(cluster->key_files) &&
            (!waiter->kind->is_complete || waiter->kind->is_complete(&waiter->change))) {
            LIST_REMOVE(waiter, link);
            ipc_reply(waiter->change.request, waiter->change.result);
        } else if (clock_steady() > waiter->deadline) {
            give_up(waiter);
        }
    }
}

void changes_abandon(struct cluster *cluster)
{
    struct pending_change *waiter;
    struct pending_change *next;

    LIST_FOREACH_SAFE(waiter, &cluster->waiters, link, next)
        give_up(waiter);
}

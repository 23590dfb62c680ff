/* Gives a job to `jobs`, and to its successor if that worker ends before it has read the job. */
#include <stdlib.h>

#include "common/base/log.h"
#include "transport/rpc/jobs.h"
#include "workers/link/link.h"

enum {
    /* The job itself may be what ends them. */
    MOST_TRIES = 3,
};

struct handover {
    struct link *link;
    struct arena *arena; /* of `body`, or NULL once the job is taken */
    struct jobs_published body;
    int tries;
};

static void on_taken(void *context, const struct value *report UNUSED)
{
    struct handover *handover = context;

    arena_free(handover->arena);
    handover->arena = NULL;
}

static void on_ended(void *context, const struct value *result, const char *failure);

static void offer(struct handover *handover)
{
    handover->tries++;
    ipc_on_progress(jobs_published_send(handover->link->jobs, &handover->body, on_ended, handover), on_taken);
}

static void on_ended(void *context, const struct value *result, const char *failure)
{
    struct handover *handover = context;
    struct link *link = handover->link;
    bool is_unread = handover->arena && !result && !ipc_is_connected(link->jobs);

    if (is_unread && handover->tries < MOST_TRIES) {
        offer(handover);
        return;
    }
    if (is_unread) {
        link->jobs_dropped++;
        log_error("The job %s never began: %s", value_content(map_get(handover->body.job, "jid")).data,
                  failure);
    }
    arena_free(handover->arena);
    free(handover);
}

void handover_job(struct link *link, const char *master, const struct value *job)
{
    struct handover *handover = xmalloc(sizeof *handover);
    struct arena *arena = arena_new();

    *handover = (struct handover){
        link,
        arena,
        {.job = value_copy(arena, job), .master = master ? arena_copy(arena, bytes_of(master)) : NULL}};
    offer(handover);
}

#include "workers/jobs/jid_queue.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

struct queued_jid {
    TAILQ_ENTRY(queued_jid) link;
    char jid[];
};

void jid_queue_init(struct jid_queue *queue)
{
    TAILQ_INIT(&queue->jids);
    queue->count = 0;
}

static void forget_oldest(struct jid_queue *queue)
{
    struct queued_jid *oldest = TAILQ_FIRST(&queue->jids);

    TAILQ_REMOVE(&queue->jids, oldest, link);
    free(oldest);
    queue->count--;
}

void jid_queue_release(struct jid_queue *queue)
{
    while (queue->count)
        forget_oldest(queue);
}

bool jid_queue_add(struct jid_queue *queue, const char *jid, size_t most)
{
    struct queued_jid *entry;

    TAILQ_FOREACH(entry, &queue->jids, link) {
        if (strcmp(entry->jid, jid) == 0)
            return false;
    }
    if (queue->count >= most)
        forget_oldest(queue);
    entry = xmalloc(sizeof *entry + strlen(jid) + 1);
    memcpy(entry->jid, jid, strlen(jid) + 1);
    TAILQ_INSERT_TAIL(&queue->jids, entry, link);
    queue->count++;
    return true;
}

#include "workers/jobs/jid_queue.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

struct queued_jid {
    TAILQ_ENTRY(queued_jid) link;
    char jid[];
};

void jid_queue_init(struct jid_queue *jid_queue)
{
    TAILQ_INIT(&jid_queue->jids);
    jid_queue->count = 0;
}

static void forget_oldest(struct jid_queue *jid_queue)
{
    struct queued_jid *oldest = TAILQ_FIRST(&jid_queue->jids);

    TAILQ_REMOVE(&jid_queue->jids, oldest, link);
    free(oldest);
    jid_queue->count--;
}

void jid_queue_release(struct jid_queue *jid_queue)
{
    while (jid_queue->count)
        forget_oldest(jid_queue);
}

bool jid_queue_add(struct jid_queue *jid_queue, const char *jid, size_t most)
{
    struct queued_jid *entry;

    TAILQ_FOREACH(entry, &jid_queue->jids, link) {
        if (strcmp(entry->jid, jid) == 0)
            return false;
    }
    if (jid_queue->count >= most)
        forget_oldest(jid_queue);
    entry = xmalloc(sizeof *entry + strlen(jid) + 1);
    memcpy(entry->jid, jid, strlen(jid) + 1);
    TAILQ_INSERT_TAIL(&jid_queue->jids, entry, link);
    jid_queue->count++;
    return true;
}

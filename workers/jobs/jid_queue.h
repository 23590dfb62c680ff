/* Salt's jid queue: the ids of the latest jobs, so that a job that arrives twice runs once. */
#pragma once

#include <bsd/sys/queue.h>
#include <stdbool.h>
#include <stddef.h>

struct jid_queue {
    TAILQ_HEAD(, queued_jid) jids;
    size_t count;
};

void jid_queue_init(struct jid_queue *queue);
void jid_queue_release(struct jid_queue *queue);
/* False if the jid is there already. Past `most`, the oldest is forgotten. */
bool jid_queue_add(struct jid_queue *queue, const char *jid, size_t most);

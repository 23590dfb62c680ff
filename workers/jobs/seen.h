/* The ids of the latest jobs, so that one that arrives twice runs once. */
#pragma once

#include <bsd/sys/queue.h>
#include <stdbool.h>
#include <stddef.h>

struct seen {
    TAILQ_HEAD(, seen_jid) jids;
    size_t count;
};

void seen_init(struct seen *seen);
void seen_release(struct seen *seen);
/* False if it is there already. Past `most`, the oldest is forgotten. */
bool seen_add(struct seen *seen, const char *jid, size_t most);

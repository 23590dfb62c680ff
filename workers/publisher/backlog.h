/* Recent publications, kept until their timeout for minions that were reconnecting. */
#pragma once

#include <bsd/sys/queue.h>

#include "transport/io/timer.h"
#include "workers/publisher/presence.h"

struct recent_job {
    TAILQ_ENTRY(recent_job) link;
    struct arena *arena;
    int64_t serial;
    struct bytes payload;
    double expires;
    struct value *sent; /* ids to whose connection it was written, which does not prove that it arrived */
    struct value *owed; /* {id: until when}, for minions that had no connection */
    size_t size;
};

struct backlog {
    const struct config *config;
    TAILQ_HEAD(recents, recent_job) entries; /* the oldest first */
    size_t bytes;
    size_t dropped; /* before their time, to stay within publish_queue_bytes */
    struct timer expiry;
};

void backlog_init(struct backlog *backlog, struct ev_loop *loop, const struct config *config);
void backlog_release(struct backlog *backlog);

/* Fill `sent` and `owed`, then give it to backlog_keep. */
NEVER_NULL struct recent_job *recent_new(int64_t serial, double lifetime);
void backlog_keep(struct backlog *backlog, struct recent_job *recent, struct bytes payload);

/*
 * Sends a minion what it is owed, and what was sent to it after the serial `since`. A minion that has lost
 * count says 0, and gets nothing a second time.
 */
void backlog_replay(struct backlog *backlog, struct subscriber *subscriber, int64_t since);
/* The minions `ids` are no longer owed the publication with that serial. */
void backlog_confirm(struct backlog *backlog, int64_t serial, const struct value *ids);

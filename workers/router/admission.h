/*
 * Shares request_queue_bytes among the requests that are arriving or unanswered. A message is read only once
 * there is room for all of it, so its sender waits and nothing is refused.
 */
#pragma once

#include <bsd/sys/queue.h>

#include "supervisor/worker.h"

struct admission;
struct pool;

/* The room that a whole request takes. */
struct charge {
    struct pool *pool;
    size_t bytes;
};

enum claim_state {
    CLAIM_NONE,
    CLAIM_WAITING,
    CLAIM_GRANTED,
    CLAIM_SLOW, /* its sender took too long to keep room for, and joins the queue again once it sends more */
};

/* The room for the message that is arriving on a connection. Start it as {changed, owner}. */
struct claim {
    void (*changed)(void *owner); /* it has been granted, or has lost its room */
    void *owner;

    enum claim_state state;
    size_t size;
    double arrived; /* by clock_steady */
    double queued_since;
    size_t received;
    size_t due; /* what it must have received by the next check of its pace */
    struct charge charge;
    TAILQ_ENTRY(claim) link;
};

/* The facts that decide a sender's pool. */
struct sender_facts {
    bool is_proved;
    bool is_brine;
};

NEVER_NULL struct admission *admission_new(struct worker *worker);
/* All claims and charges must have ended. */
void admission_free(struct admission *admission);

/* Call it as a message arrives, with the least size that it can have. It may be granted within the call. */
void admission_claim(struct admission *admission, struct claim *claim, struct sender_facts sender,
                     size_t received, size_t size);
/* How much of the message may be read. */
size_t admission_allowance(const struct claim *claim);
/* The message is whole. Ends its claim, if it has one. */
struct charge admission_charge(struct admission *admission, struct claim *claim, struct sender_facts sender,
                               size_t size);
/* The connection has gone. */
void admission_cancel(struct claim *claim);

/* The request is slow work, such as a pillar, which is not to keep others from being read. */
void admission_set_aside(struct charge *charge);
void admission_release(struct charge *charge);

/*
 * A small request is read without room, so its pool can pass its share, and even all of request_queue_bytes.
 */
bool admission_is_over(const struct charge *charge);
bool admission_is_far_over(const struct charge *charge);
/* When the oldest message that is waiting or arriving at a fair pace began, or INFINITY. */
double admission_oldest(const struct admission *admission);

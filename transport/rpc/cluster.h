/* Asking the cluster worker, and through it the other members, from code that may block. */
#pragma once

#include "transport/ipc/ask.h"

/* For work whose size is the operator's data. A member that dies ends the wait sooner. */
#define CLUSTER_BULK_SECONDS 3600.0

/* For what the worker answers or commits itself. */
struct value *cluster_ask(struct arena *arena, const struct config *config, const char *op,
                          const struct value *body, struct error *err);

struct peer_question {
    const char *peer; /* NULL for every other member */
    const char *op;
    const struct value *body;
    double timeout;
};

/* {member: {result} or {error}}. */
struct value *cluster_ask_peers(struct arena *arena, const struct config *config,
                                const struct peer_question *question, struct error *err);
/* The result from one member. */
struct value *cluster_ask_peer(struct arena *arena, const struct config *config,
                               const struct peer_question *question, struct error *err);
/* The same in two steps, so that several members work at once. */
struct ipc_question *cluster_ask_peer_begin(struct arena *arena, const struct config *config,
                                            const struct peer_question *question, struct error *err);
struct value *cluster_ask_peer_finish(struct ipc_question *asked, struct error *err);

/* The other members' names, from the worker's "view". */
NEVER_NULL struct value *cluster_peers_in(struct arena *arena, const struct value *view);
/* Gives this member's store a change, and waits until it is durable. */
struct value *cluster_ask_store(struct arena *arena, const struct config *config, const char *op,
                                const struct value *body, struct error *err);

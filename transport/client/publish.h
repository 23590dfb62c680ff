/*
 * Requests to this machine's master, over its local sockets. They block: a process's first request for
 * publish_timeout, and later ones for as long as the master is busy, or for publish_timeout if it is down.
 */
#pragma once

#include "transport/client/job.h"

/* Any request that the master takes from a local caller. `load` has its `cmd`. */
struct value *master_request(struct arena *arena, const struct config *config, const struct value *load,
                             struct error *err);

/* A request whose load is only `cmd`. */
struct value *master_ask_for(struct arena *arena, const struct config *config, const char *cmd,
                             struct error *err);

/*
 * The result is {jid, minions, missing, absent, awaited}, and under order_masters `syndics` and perhaps
 * `sought`.
 */
struct value *master_publish(struct arena *arena, const struct config *config, const struct job_order *order,
                             struct error *err);

/* The ids that the order's target matches, by the master's own data. */
struct value *master_resolve_target(struct arena *arena, const struct config *config,
                                    const struct job_order *order, struct error *err);
/* Every id that is expected to return: also listed ids that no minion has, and minions below syndics. */
struct value *master_resolve_expected(struct arena *arena, const struct config *config,
                                      const struct job_order *order, struct error *err);

/* Keeps an order to `ids`. Under a target by grains or pillar, each of them must still match that itself. */
void job_order_narrow(struct arena *arena, const struct config *config, struct job_order *order,
                      const struct value *ids);

/* {id: {address, last_heard, …}} of the minions that are connected. */
struct value *master_connected(struct arena *arena, const struct config *config, struct error *err);

/* The user who runs this process, as a job's `user` field has it. */
const char *operator_name(struct arena *arena);
/* For a process that runs another user's runner: its jobs carry that user's name. */
void operator_act_for(const char *name);

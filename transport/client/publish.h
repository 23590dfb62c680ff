/*
 * Asking this machine's master for things, over its local sockets. These block: a process's first question
 * for publish_timeout, and later ones for as long as the master is busy, or for publish_timeout if it is
 * away.
 */
#pragma once

#include "transport/client/job.h"

/* Any request that the master takes from a local caller. `load` has its `cmd`. */
struct value *master_request(struct arena *arena, const struct config *config, const struct value *load,
                             struct error *err);

/* One whose load has nothing else. */
struct value *master_ask_for(struct arena *arena, const struct config *config, const char *cmd,
                             struct error *err);

/* The result is {jid, minions, missing, absent, awaited}, and under order_masters `syndics` and
 * perhaps `sought`. */
struct value *master_publish(struct arena *arena, const struct config *config, const struct job_order *order,
                             struct error *err);

/* The ids that the order's target means, by the master's own data. */
struct value *master_resolve_target(struct arena *arena, const struct config *config,
                                    const struct job_order *order, struct error *err);
/* All whose silence is a failure: also the ids in a list that no minion has, and those below syndics. */
struct value *master_resolve_expected(struct arena *arena, const struct config *config,
                                      const struct job_order *order, struct error *err);

/* Keeps an order to `ids`. Under a target by grains or pillar, each of them must still match that itself. */
void job_order_narrow(struct arena *arena, const struct config *config, struct job_order *order,
                      const struct value *ids);

/* {id: {address, last_heard, …}} of the minions that are connected. */
struct value *master_connected(struct arena *arena, const struct config *config, struct error *err);

/* Who runs this, as a job's `user` names them. */
const char *operator_name(struct arena *arena);
/* For a process that runs someone's runner: its jobs bear their name. */
void operator_act_for(const char *name);

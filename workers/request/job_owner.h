/* Whose a job is. A user with rules owns those that they published through the same backend. */
#pragma once

#include "workers/request/request.h"

/* Whether the caller may ask after that job. The operator may after any. It may wait for a cluster's members.
 */
bool job_owner_is_caller(const struct request *request, const char *jid);

/*
 * For a request to publish, before the next two: has a child ask a cluster's other members for any job that
 * it names and that this one lacks. Then, or at once, it calls `serve`.
 */
void job_owner_look_up(struct request *request, void (*serve)(struct request *request));
/* Whether the caller may give a new job that id: it would show them the results of any other that has it. */
bool job_owner_may_choose(const struct request *request, const char *jid);
/* Whether `job` only asks minions of one of the caller's own jobs if that still runs. */
bool job_owner_asks_after_job(const struct request *request, const struct value *job,
                              const struct value *minions);
/* Makes a job that is about to be published the caller's. */
void job_owner_mark(const struct request *request, struct value *job, const struct value *minions);

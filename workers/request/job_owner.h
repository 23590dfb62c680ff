/* Job ownership. A user with ACL rules owns the jobs that they published through the same eauth backend. */
#pragma once

#include "workers/request/request.h"

/*
 * Whether the caller may look that job up, as the operator always may. It can block on a cluster's members.
 */
bool job_owner_is_caller(const struct request *request, const char *jid);

/*
 * Call it for a request to publish, before the next two functions. A child asks a cluster's other members for
 * any job that the request names and this member lacks. Then, or at once, it calls `serve`.
 */
void job_owner_look_up(struct request *request, void (*serve)(struct request *request));
/* Whether the caller may give a new job that id: it would show them the results of any other that has it. */
bool job_owner_may_choose(const struct request *request, const char *jid);
/* Whether `job` only asks minions of one of the caller's own jobs if that still runs. */
bool job_owner_is_own_find_job(const struct request *request, const struct value *job,
                               const struct value *minions);
/* Makes a job that is about to be published the caller's. */
void job_owner_mark(const struct request *request, struct value *job, const struct value *minions);

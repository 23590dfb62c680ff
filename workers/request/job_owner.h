/* Whose a job is. A user with rules owns those that they published through the same back end. */
#pragma once

#include "workers/request/request.h"

/* Whether the caller may ask after that job. The operator may after any. */
bool job_owner_is_caller(const struct request *request, const char *jid);
/* Whether the caller may give a new job that id: it would show them the results of any other that has it. */
bool job_owner_may_choose(const struct request *request, const char *jid);
/* Whether `job` only asks minions of one of the caller's own jobs if that still runs. */
bool job_owner_asks_after_job(const struct request *request, const struct value *job,
                              const struct value *minions);
/* Makes a job that is about to be published the caller's. */
void job_owner_mark(const struct request *request, struct value *job, const struct value *minions);

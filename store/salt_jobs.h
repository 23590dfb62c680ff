/* The two files in cachedir/jobs without which Salt's own client shows no results. Brine never reads them. */
#pragma once

#include "common/config/config.h"

bool salt_jobs_write(const struct config *config, const struct value *job, const struct value *minions,
                     struct error *err);

/* Deletes the jobs there, a Salt master's too, that were last changed before that Unix time. */
void salt_jobs_expire(const struct config *config, int64_t before);

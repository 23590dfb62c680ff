/* Salt's job cache, in cachedir/jobs. */
#pragma once

#include "common/config/config.h"

/* The two files without which Salt's own client shows no results. */
bool salt_jobs_write(const struct config *config, const struct value *job, const struct value *minions,
                     struct error *err);

/* The directories of all the jobs there. */
NEVER_NULL struct value *salt_jobs_dirs(struct arena *arena, const struct config *config);
/*
 * One job, as {job, minions, created, returns: {minion: result}}. The error names a file that is unreadable.
 */
struct value *salt_jobs_read(struct arena *arena, const char *dir, struct error *err);

/* Deletes the jobs there, a Salt master's too, that were last changed before that Unix time. */
void salt_jobs_expire(const struct config *config, int64_t before);

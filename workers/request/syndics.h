/* The returns and events that a master under order_masters takes from a syndic. */
#pragma once

#include "workers/request/request.h"

/* Records that the request's sender is a syndic. */
void syndic_note(const struct request *request);
/*
 * Whether the syndic may report for `id`: any id but that of another of this master's own minions or
 * resources.
 */
bool syndic_speaks_for(const struct request *request, const char *id);
/* If the event announces a job below, the job cache learns whom it is for there. */
void syndic_note_job(const struct request *request, const char *tag, const struct value *data);

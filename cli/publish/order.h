/* From brine's command line to the job that it asks for. */
#pragma once

#include "cli/common/flags.h"
#include "transport/client/job.h"

extern const struct flag target_flags[];
extern const struct flag job_flags[];

/* After the configuration is loaded. A mistake ends the program. */
struct job_order order_from_command(const struct command *command);

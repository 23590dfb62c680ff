/* Turning brine's command line into a job. */
#pragma once

#include "cli/common/flags.h"
#include "transport/client/job.h"

extern const struct flag target_flags[];
/* For brine-cp, whose -C is taken. */
extern const struct flag copy_target_flags[];
extern const struct flag job_flags[];

/* After the configuration is loaded. A mistake ends the program. */
struct job_order order_from_command(const struct command *command);
/* Without a function, for the target that is the first word. */
struct job_order order_for_target(const struct command *command);

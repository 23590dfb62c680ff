/* Printing a runner's result that holds placeholders (cluster/placeholder.h), without holding it whole. */
#pragma once

#include "cli/common/report.h"

/* Whether the chosen outputter can print that runner's result so. */
bool large_report_suits(const struct report *report, const char *fun);
/* As report_print. */
void large_report_print(const struct report *report, const char *suggested, const struct value *data,
                        int retcode, const char *mark);

/* Printing results, by the output flags. */
#pragma once

#include <stdio.h>

#include "cli/common/flags.h"
#include "common/output/output.h"

extern const struct flag output_flags[];

struct report {
    const struct command *command;
    const char *outputter; /* the one that was asked for, or NULL */
    struct output_style style;
    FILE *stream;
};

/* After the configuration is loaded, and before anything is done: a bad flag ends the program here. */
struct report report_open(const struct command *command);

/* `suggested` is used unless another was asked for; NULL, or one that Brine lacks, means nested. */
void report_print(const struct report *report, const char *suggested, const struct value *data, int retcode);
/* The same, of {name: data}. */
void report_print_under(const struct report *report, const char *suggested, const char *name,
                        const struct value *data, int retcode);
/* Text that an outputter has made. */
void report_write(const struct report *report, struct bytes text);
/* Of {function: its documentation}. */
void report_print_docs(const struct report *report, const struct value *docs);

/* One entry of the log, and laying it out by a format of Python's logging, such as "%(levelname)-8s". */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/log_level.h"

/* Where a message comes from. */
struct log_site {
    const char *file;
    int line;
    const char *function;
    const char *logger; /* or NULL for the one that `file` has */
};

struct log_record {
    struct log_site site;
    enum log_level level;
    const char *process_name;
    pid_t pid;
    const char *jid; /* each is "" outside a job or a minion's request */
    const char *minion_id;
    struct bytes message;
};

struct log_layout {
    const char *format;
    const char *date_format; /* strftime's */
    bool colored;
};

/* The name of the logger that Salt writes such a message to, as in salt.state. */
void log_site_logger(const struct log_site *site, struct buffer *out);

/* The format has passed log_format_check. */
void log_record_write(const struct log_record *record, struct log_layout layout, struct buffer *out);
bool log_format_check(const char *format, struct error *err);
